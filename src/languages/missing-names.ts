/** What the languages say of code that names something which is not there. */
export const MISSING_NAME = new RegExp(
  [
    "is not a (function|constructor)|is not defined|Cannot find (module|package)|does not provide an export",
    "ERR_MODULE_NOT_FOUND|ERR_REQUIRE_ESM|ERR_PACKAGE_PATH_NOT_EXPORTED|Cannot use import statement",
    "ImportError|ModuleNotFoundError|(?<!'NoneType' object )has no attribute|does not have the attribute",
    "unexpected keyword argument|positional arguments? but|required positional argument",
    "NoSuch(Method|Field)(Error|Exception)|NoClassDefFoundError|ClassNotFoundException|IllegalAccessError",
    "AbstractMethodError|UnsupportedClassVersionError|IncompatibleClassChangeError",
  ].join("|"),
);

/** An error of Go's compiler, or of Java's. */
export const COMPILE_ERROR = /^\S+\.go:\d+:\d+: |^\S+\.java:\d+: error: /m;
