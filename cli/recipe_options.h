/* The options of `train` that the recipe, the front end and the learners declare. */
#pragma once

#include "cli/arguments.h"

/* Adds them after the last row of `options`. They gather in `settings`. */
void add_recipe_options(option options[MAX_OPTIONS], string_list *settings);
