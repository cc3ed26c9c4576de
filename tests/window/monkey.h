/* Uses the window at random, and never waits for what it has started. */
#pragma once

#include "driver.h"

typedef struct {
  RvWindow *window;
  const char *const *inputs; /* paths to open, ending with NULL */
  const char *outputs;       /* a folder to save into */
} Monkey;

/* Does one thing, chosen by g_test_rand_int(), and answers any dialog that was open. */
void monkey_act(const Monkey *monkey);
void monkey_open(const Monkey *monkey);
void monkey_dismiss_dialogs(const Monkey *monkey);
