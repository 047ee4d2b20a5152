#include "cli/recipe_options.h"

#include "model/train/recipe.h"

#include <assert.h>
#include <string.h>

/* The row of that name, or else the first empty one. */
static option *row_for(option *options, const char *name) {
    option *o = options;
    while (o->name && strcmp(o->name, name) != 0)
        o++;
    assert(o - options < MAX_OPTIONS - 1);
    return o;
}

static void add_table(option *options, const sfe_setting *table, const void *defaults,
                      string_list *settings) {
    for (const sfe_setting *s = table; s->name; s++)
        *row_for(options, s->name) = setting_option(s, defaults, settings);
}

/* Learners may share a setting's name, each with a default of its own. */
static void add_learner(option *options, const sfe_learner *learner, string_list *settings) {
    sfe_recipe recipe = {0};
    sfe_settings_init(learner->settings, recipe.learner_settings);
    for (const sfe_setting *s = learner->settings; s && s->name; s++) {
        option *row = row_for(options, s->name);
        const char *others = row->name ? lasting_text("%s, ", row->default_value) : "";
        *row = setting_option(s, recipe.learner_settings, settings);
        row->default_value = lasting_text("%s%s for %s", others, row->default_value, learner->name);
    }
}

/* Makes room for the name of each learner. */
#define PLACE(name) NULL,

void add_recipe_options(option options[MAX_OPTIONS], string_list *settings) {
    static const char *methods[] = {SFE_LEARNERS(PLACE) NULL};
    sfe_recipe defaults;
    sfe_recipe_make(&defaults, (const char *[]){NULL}, true, &(sfe_error){0});
    add_table(options, sfe_recipe_settings, &defaults, settings);
    add_table(options, sfe_layerwise_settings, &defaults, settings);
    for (size_t i = 0; sfe_learners[i]; i++) {
        methods[i] = sfe_learners[i]->name;
        add_learner(options, sfe_learners[i], settings);
    }
    row_for(options, "method")->choices = methods;
    add_table(options, sfe_frontend_settings, &defaults.frontend, settings);
}
