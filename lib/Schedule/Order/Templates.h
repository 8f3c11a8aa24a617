//===- Templates.h - The templates that sort and scatter --------*- C++ -*-===//

#ifndef HIDET_LIB_SCHEDULE_ORDER_TEMPLATES_H
#define HIDET_LIB_SCHEDULE_ORDER_TEMPLATES_H

#include "HidetDialect/Schedule/Template.h"

namespace hidet::schedule::order {

const Template &getSortTemplate();
const Template &getHostSortTemplate();
const Template &getBinsTemplate();
const Template &getHostBinsTemplate();

} // namespace hidet::schedule::order

#endif // HIDET_LIB_SCHEDULE_ORDER_TEMPLATES_H
