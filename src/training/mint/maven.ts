import { RIG_FOLDER } from "../../proofs/drivers/driver.js";
import { CONSOLE, classOf, javac, LAUNCH, layoutOf } from "../../proofs/drivers/maven.js";
import { quote } from "../../sandbox/transfer.js";
import { type RecipeMaker, script } from "./recipe.js";

const JARS = ".jars";

export const mavenRecipe: RecipeMaker = async ({ rig, source }) => {
  const { name: own } = rig.selection.library;
  const copied = (await rig.read(`ls ${RIG_FOLDER}/lib`)).split("\n");
  const dependencies = rig
    .used()
    .filter(({ name, filename }) => name !== own && (name === CONSOLE.name || copied.includes(filename)))
    .map(({ name, version, filename, sha256 }) => {
      const classifier = filename.split(`-${version}`)[1]?.replace(/^-|\.jar$/g, "");
      const maven = [name, version, classifier].filter(Boolean).join(":");
      return { maven, sha256, as: `${JARS}/${name === CONSOLE.name ? "console.jar" : `lib/${filename}`}` };
    });
  const layout = layoutOf(source);
  const enter = source.folder !== "" && `cd ${quote(source.folder)}`;
  const libraries = `/src/${JARS}/console.jar:/src/${JARS}/lib/*`;
  const classPath = `/tmp/tests:src/test/resources:src/test:/tmp/classes:src/main/resources:${libraries}`;
  return {
    toolchain: "java",
    dependencies,
    build: script(
      enter,
      `find ${layout.code} -name '*.java' ! -name module-info.java >/tmp/sources`,
      javac(`-d /tmp/classes -cp '${libraries}' @/tmp/sources`),
    ),
    test: (_, tests) =>
      script(
        enter,
        `${javac(`-d /tmp/tests -cp '${classPath}' -sourcepath ${layout.tests} ${tests.map(quote).join(" ")}`)} || exit`,
        `java -cp '${classPath}' ${LAUNCH} --reports-dir=/src/reports ${tests.map((test) => `-c ${quote(classOf(test))}`).join(" ")}`,
      ),
    report: "junit:reports",
  };
};
