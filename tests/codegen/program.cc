// Builds two graphs with generated classes, and writes each to a file.

#include <fstream>
#include <iostream>

#include "acme/cpp/ops.h"
#include "built_in/cpp/ops.h"
#include "tensorflow/core/framework/op.h"

namespace {

using tensorflow::Scope;

bool Write(const Scope& scope, const char* path) {
  tensorflow::GraphDef graph;
  const absl::Status status = scope.ToGraphDef(&graph);
  std::cout << status.message();
  std::ofstream(path, std::ios::binary) << graph.SerializeAsString();
  return status.ok();
}

bool WriteBuiltIn() {
  using namespace opwright;
  Scope root = Scope::NewRootScope();
  Placeholder x(root.WithOpName("x"), tensorflow::DT_FLOAT,
                Placeholder::Shape({3, 2}));
  UnsortedSegmentProd products(root, x, {0, 1, 0}, 2);
  InplaceSub lowered(root, products, {1}, {{1.f, 1.f}});
  Unique unique(root, {7, 7, 8}, Unique::OutIdx(tensorflow::DT_INT64));
  Split halves(root, 0, lowered.y, 2);
  NoOp first(root);
  IdentityN all(root.WithOpName("all").WithControlDependencies({first}),
                tensorflow::OutputList{lowered, unique.idx, halves[1]});
  return lowered.node() == lowered.operation.node() && all.output.size() == 3 &&
         Write(root, "built_in.pb");
}

// As a custom op's own library does when it is loaded. It has no shape function.
void Register(const char* path) {
  std::ifstream file(path, std::ios::binary);
  tensorflow::OpList list;
  list.ParseFromString(std::string(std::istreambuf_iterator<char>(file), {}));
  for (const tensorflow::OpDef& op : list.op()) {
    tensorflow::OpRegistry::Global()->Register(
        [op](tensorflow::OpRegistrationData* data) {
          data->op_def = op;
          return absl::OkStatus();
        });
  }
}

bool WriteCustom() {
  Register("values.pb");
  Scope root = Scope::NewRootScope();
  acme::Values values(root, tensorflow::OutputList{}, 1, {tensorflow::DT_BOOL});
  return values.Values_.size() == 1 && Write(root, "custom.pb");
}

bool ReportsAnError() {
  Scope root = Scope::NewRootScope();
  opwright::InplaceSub wrong(root, {1.f}, {0.5f}, {1.f});
  opwright::Neg after(root, wrong);
  return !root.ok() && after.node() == nullptr;
}

}  // namespace

int main() {
  if (!WriteBuiltIn()) return 1;
  if (!WriteCustom()) return 2;
  return ReportsAnError() ? 0 : 3;
}
