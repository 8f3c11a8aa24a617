//===- Templates.h - Which templates there are ------------------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_TEMPLATES_H
#define HIDET_LIB_SCHEDULE_TEMPLATES_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule {

/// All templates: the plain one first, and those of extensions last.
llvm::SmallVector<const Template *> getTemplates(mlir::MLIRContext *context);

/// Whether the template of `schedule` is part of this compiler.
bool isBuiltIn(task::ScheduleAttr schedule);

/// Builds the kernels of a candidate before its anchor.
mlir::LogicalResult applySchedule(task::TaskOp task,
                                  task::AnchorOpInterface anchor);

const Template &getPlainTemplate();
const Template &getLinesTemplate();
const Template &getTransposeTemplate();
const Template &getWindowTemplate();
const Template &getDirectTemplate();

} // namespace hidet::schedule

#endif // HIDET_LIB_SCHEDULE_TEMPLATES_H
