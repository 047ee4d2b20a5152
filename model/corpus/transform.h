/* Encodes each row of a .npy file, with a model that was trained on a matrix. */
#pragma once

#include "common/monitor.h"
#include "common/sink.h"
#include "model/model.h"

bool sfe_transform(const sfe_model *model, sfe_form form, const char *path, sfe_sink sink,
                   const sfe_monitor *monitor, sfe_error *error);
