import org.apache.commons.text.WordUtils;
import org.junit.Assert;
import org.junit.Test;

public class WordsTest {
  @Test
  public void loadsItsDependency() {
    Assert.assertEquals("Word", WordUtils.capitalize("word"));
  }

  @Test
  public void alreadyFails() {
    Assert.fail();
  }
}
