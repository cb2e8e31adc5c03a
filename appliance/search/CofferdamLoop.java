import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.security.Permission;
import java.util.Arrays;

/** An agent that calls the program's main method once for each input, in this one process. */
public class CofferdamLoop {
  private static final int RUNNING = -1;
  private static volatile int exitStatus = RUNNING;

  private static final class Exit extends Error {
    Exit() {
      super(null, null, false, false);
    }
  }

  /** Turns System.exit into an error. A runtime that has no security manager ends, and is started again. */
  private static void trapExit() {
    PrintStream errors = System.err;
    try {
      System.setSecurityManager(new SecurityManager() {
        @Override
        public void checkPermission(Permission permission) {}

        @Override
        public void checkPermission(Permission permission, Object context) {}

        @Override
        public void checkExit(int status) {
          if (exitStatus == RUNNING) exitStatus = status & 255;
          throw new Exit();
        }
      });
    } catch (UnsupportedOperationException absent) {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> {
        System.out.flush();
        errors.flush();
      }));
    }
  }

  /** A program may catch Exit, and must not be heard after that. */
  private static PrintStream untilExit(FileDescriptor descriptor) throws IOException {
    OutputStream buffered = new BufferedOutputStream(new FileOutputStream(descriptor)) {
      @Override
      public void write(int value) throws IOException {
        if (exitStatus == RUNNING) super.write(value);
      }

      @Override
      public void write(byte[] bytes, int from, int length) throws IOException {
        if (exitStatus == RUNNING) super.write(bytes, from, length);
      }
    };
    return new PrintStream(buffered, false, "UTF-8");
  }

  public static void premain(String options) throws Exception {
    String[] command = System.getProperty("sun.java.command").split(" ");
    Method main = ClassLoader.getSystemClassLoader().loadClass(command[0]).getMethod("main", String[].class);
    main.setAccessible(true);
    InputStream go = new FileInputStream("/proc/self/fd/198");
    OutputStream done = new FileOutputStream("/proc/self/fd/199");
    PrintStream out = untilExit(FileDescriptor.out);
    PrintStream errors = untilExit(FileDescriptor.err);
    System.setErr(errors);
    trapExit();
    do {
      exitStatus = RUNNING;
      System.setOut(out);
      System.setErr(errors);
      int status = 0;
      try {
        main.invoke(null, (Object) Arrays.copyOfRange(command, 1, command.length));
      } catch (InvocationTargetException failure) {
        errors.print("Exception in thread \"main\" ");
        failure.getCause().printStackTrace(errors);
        status = 1;
      }
      out.flush();
      errors.flush();
      done.write(new byte[] {0, (byte) (exitStatus == RUNNING ? status : exitStatus), 0, 0});
    } while (go.read() >= 0);
  }
}
