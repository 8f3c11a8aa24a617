//===- Template.cpp - Schedule templates ----------------------------------===//

#include "HidetDialect/Support/Extension.h"
#include "Schedule/Attention/Problem.h"
#include "Schedule/Batch.h"
#include "Schedule/Cpu/Templates.h"
#include "Schedule/Matmul/Problem.h"
#include "Schedule/Order/Templates.h"
#include "Schedule/Reduction/Groups.h"
#include "Schedule/Templates.h"

using namespace hidet;
using namespace hidet::schedule;
using namespace hidet::task;
using namespace mlir;

bool Guard::holdsFor(const Bindings &bindings) const {
  std::optional<int64_t> found = value.evaluate(bindings);
  if (!found)
    return false;
  switch (relation) {
  case Relation::MultipleOf:
    return *found % bound == 0;
  case Relation::AtMost:
    return *found <= bound;
  case Relation::AtLeast:
    return *found >= bound;
  }
  llvm_unreachable("unknown relation");
}

static ArrayRef<const Template *> getBuiltInTemplates() {
  static const std::array templates = {
      &getPlainTemplate(),
      &getWgmmaTemplate(),
      &getSwappedTemplate(),
      &getMmaSyncTemplate(),
      &getSimtTemplate(),
      &getSkinnyTemplate(),
      &getLinesTemplate(),
      &order::getSortTemplate(),
      &order::getHostSortTemplate(),
      &order::getBinsTemplate(),
      &order::getHostBinsTemplate(),
      &getTransposeTemplate(),
      &cpu::getMatmulTemplate(),
      &cpu::getDotTemplate(),
      &cpu::getLinesTemplate(),
      &cpu::getElementsTemplate(),
      &getWindowTemplate(),
      &getDirectTemplate(),
      &getGroupsTemplate(),
      &attention::getWgmmaTemplate(),
      &attention::getMmaSyncTemplate(),
      &attention::getDecodeTemplate(),
      &attention::getStreamTemplate(),
      &attention::getHostTemplate(),
      &getBatchTemplate(),
  };
  return templates;
}

SmallVector<const Template *> schedule::getTemplates(MLIRContext *context) {
  SmallVector<const Template *> templates(getBuiltInTemplates());
  for (const Extension &extension : Extensions(context))
    extension.addTemplates(templates);
  return templates;
}

bool schedule::isBuiltIn(ScheduleAttr schedule) {
  return llvm::any_of(getBuiltInTemplates(), [&](const Template *known) {
    return known->getName() == schedule.getName();
  });
}

ScheduleAttr schedule::writeKnobs(MLIRContext *context, StringRef name,
                                  const KnobFields &fields) {
  Builder builder(context);
  NamedAttrList knobs;
  for (auto [knob, value] : fields)
    if (*value != 0)
      knobs.set(knob, builder.getI64IntegerAttr(*value));
  return ScheduleAttr::get(context, builder.getStringAttr(name),
                           knobs.getDictionary(context));
}

LogicalResult schedule::readKnobs(Operation *anchor, ScheduleAttr schedule,
                                  const KnobFields &fields) {
  for (auto [name, value] : fields)
    *value = 0;
  for (NamedAttribute knob : schedule.getKnobs()) {
    const auto *field = llvm::find_if(fields, [&](const auto &known) {
      return known.first == knob.getName().strref();
    });
    if (field == fields.end())
      return emitError(anchor->getLoc())
             << "the template " << schedule.getName() << " has no knob "
             << knob.getName() << ", only " << llvm::make_first_range(fields);
    *field->second = cast<IntegerAttr>(knob.getValue()).getInt();
  }
  return success();
}

LogicalResult schedule::rejectSchedule(Operation *anchor,
                                       ScheduleAttr schedule) {
  return emitError(anchor->getLoc())
         << "the schedule '" << schedule.str()
         << "' is unsupported for this task and target";
}

// The rates are an H100's. They only rank schedules, so other chips use them
// too.
Expr schedule::getMemoryTime(const Expr &bytes) { return bytes / 2800; }
Expr schedule::getCycleTime(const Expr &cycles) { return cycles * 10 / 17; }

Expr schedule::getTaskBytes(Operation *anchor) {
  Expr bytes;
  for (Type argument : anchor->getBlock()->getArgumentTypes()) {
    auto type = cast<BufferType>(argument);
    bytes = bytes +
            product(type.getShape()) * getElementBytes(type.getElementType());
  }
  return bytes;
}
