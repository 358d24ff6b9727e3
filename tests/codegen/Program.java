import com.acme.ops.Ops;
import com.acme.ops.core.Values;
import com.acme.ops.math.MatMul;
import com.acme.ops.nn.TopK;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import org.tensorflow.*;
import org.tensorflow.types.*;

/** Calls generated classes, and prints what they tell TF Java's builder. */
final class Program {
  /** There are no instances. */
  private Program() {}

  /**
   * Runs the program.
   *
   * @param arguments unused
   */
  public static void main(String[] arguments) {
    Operation operation = name -> 2;
    OperationBuilder builder =
        (OperationBuilder)
            Proxy.newProxyInstance(
                Program.class.getClassLoader(),
                new Class<?>[] {OperationBuilder.class},
                (self, method, values) -> {
                  if (method.getName().equals("setAttr")) {
                    System.out.println(Arrays.deepToString(values));
                  }
                  return method.getName().equals("build") ? operation : self;
                });
    Ops ops =
        Ops.create(
            (type, name) -> {
              System.out.println(type);
              return builder;
            });
    Operand<TFloat32> x = operation.output(0);
    Operand<TInt32> k = operation.output(1);

    Operand<TFloat32> product =
        ops.math.matMul(x, x, MatMul.transposeA(false), MatMul.transposeA(true));
    TopK<TFloat32, TInt32> top = ops.nn.topK(product, k);
    Output<TInt64> indices = ops.nn.topK(top.values(), k, TInt64.class).indices();
    for (Operand<?> each : ops.array.identityN(List.of(x, indices))) {
      System.out.println(each.asOutput().index());
    }
    System.out.println(ops.around().last().index());
    ops.values(List.of(x), k, List.of(TBool.class), Values.sizes(1L, 2L));
  }
}
