"""Compiles generated Java against declarations of the TF Java API that it uses.

TF Java itself is on Maven Central alone. These are written to match its signatures.
"""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

_DTYPES = {
    "TType": ("TBool", "TString"),
    "TNumber": (
        *("TBfloat16", "TFloat16", "TFloat32", "TFloat64"),
        *("TInt32", "TInt64", "TUint8"),
    ),
}
_CAUSES = (
    "FailedPrecondition InvalidArgument OutOfRange ResourceExhausted Unimplemented"
)
_ATTRS = "String long float boolean DataType Tensor Shape ConcreteFunction"
_SET_ATTR = "".join(
    f"OperationBuilder setAttr(String name, {kind}{array} value);"
    for kind in _ATTRS.split()
    for array in ("", "[]")
)
# Each package below org.tensorflow, and its types.
_DECLARATIONS = {
    "": [
        "interface Tensor {}",
        "interface ConcreteFunction {}",
        """interface Operand<T extends TType> extends Op {
          Output<T> asOutput();
          default T asTensor() { return null; }
          default Class<T> type() { return null; }
          default Shape shape() { return null; }
          default int rank() { return 0; }
          default long size() { return 0; }
        }""",
        """record Output<T extends TType>(Operation op, int index)
            implements Operand<T> {
          public Output<T> asOutput() { return this; }
        }""",
        """interface Operation {
          int outputListLength(String name);
          default <T extends TType> Output<T> output(int index) {
            return new Output<>(this, index);
          }
        }""",
        f"""interface OperationBuilder {{
          Operation build();
          OperationBuilder addInput(Output<?> input);
          OperationBuilder addInputList(Output<?>[] inputs);
          OperationBuilder setAttr(String name, byte[] value);
          {_SET_ATTR}
        }}""",
    ],
    ".exceptions": [
        f"class {name}Exception extends RuntimeException {{}}"
        for name in ("TensorFlow", *(f"TF{cause}" for cause in _CAUSES.split()))
    ],
    ".ndarray": [
        """record Shape(long[] sizes) {
          public static Shape of(long... sizes) { return new Shape(sizes); }
          public static Shape scalar() { return of(); }
          public static Shape unknown() { return new Shape(null); }
        }"""
    ],
    ".op": [
        "interface Op { Operation op(); default Object env() { return null; } }",
        """abstract class RawOp implements Op {
          protected final Operation operation;
          protected RawOp(Operation op, String type) { operation = op; }
          public Operation op() { return operation; }
        }""",
        """interface Scope {
          OperationBuilder opBuilder(String type, String name);
          default Scope withName(String name) { return this; }
          default Scope withSubScope(String name) { return this; }
        }""",
        """final class Operands {
          public static Output<?>[] asOutputs(Iterable<? extends Operand<?>> inputs) {
            List<Output<?>> outputs = new ArrayList<>();
            inputs.forEach(each -> outputs.add(each.asOutput()));
            return outputs.toArray(new Output<?>[0]);
          }
          public static <T extends TType> DataType toDataType(Class<? extends T> type) {
            return new DataType(type.getSimpleName());
          }
          public static <T extends TType> DataType[] toDataTypes(
              Collection<Class<? extends T>> types) {
            return types.stream().map(Operands::toDataType).toArray(DataType[]::new);
          }
        }""",
    ],
    ".proto": ["record DataType(String name) {}"],
    ".types": [
        f"interface {name} extends {family} {{}}"
        for family, names in _DTYPES.items()
        for name in names
    ],
    ".types.family": [
        "interface TType extends Tensor {}",
        "interface TNumber extends TType {}",
    ],
}


def compile_java(sources: Iterable[Path], work: Path) -> str:
    """Compiles into `work/classes`, and gives javac's errors and warnings, if any."""
    imports = "".join(f"import org.tensorflow{each}.*;" for each in _DECLARATIONS)
    declared = []
    for package, types in _DECLARATIONS.items():
        for text in types:
            name = re.findall(r"(?:interface|class|record) (\w+)", text)[0]
            declared.append(file := work / "declarations" / f"{name}.java")
            file.parent.mkdir(parents=True, exist_ok=True)
            head = f"package org.tensorflow{package}; import java.util.*; {imports}"
            file.write_text(f"{head}\npublic {text}\n")
    listing = work / "sources.txt"
    listing.write_text("\n".join(f'"{f.as_posix()}"' for f in (*declared, *sources)))
    done = subprocess.run(
        [
            *(
                "javac",
                "-J-XX:TieredStopAtLevel=1",
                "-encoding",
                "ascii",
                "-Xlint:all,-serial",
            ),
            *(
                "-Xdoclint:all/private",
                "-Xdoclint/package:-org.tensorflow.*,-org.tensorflow",
            ),
            *("-d", work / "classes", f"@{listing}"),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.stdout or ("javac failed" if done.returncode else "")
