/* Runs each step of a raw BGR frame, for instructions.py, which finds the calls of `step_done` in qemu's trace. */
#include <stdio.h>
#include <stdlib.h>

#include "exdet.h"

__attribute__((noipa)) void step_done(void) {}

static void *read_all(FILE *file, size_t size) {
    void *content = malloc(size);
    if (!file || fread(content, 1, size, file) != size) exit(1);
    return content;
}

/* MODEL MODEL_BYTES WIDTH HEIGHT MIN_SIZE < FRAME */
int main(int count, char **words) {
    exdet_request request = {.width = atoi(words[3]), .height = atoi(words[4]), .min_size = atoi(words[5])};
    request.stride = 3 * request.width, request.threshold = -1;
    int64_t model_size = atoi(words[2]);
    void *model = read_all(fopen(words[1], "rb"), model_size), *frame = read_all(stdin, request.stride * request.height);
    int64_t size = exdet_workspace_size(model, model_size, &request);
    void *workspace = malloc(size);
    step_done();
    if (exdet_begin(model, model_size, &request, workspace, size)) return 1;
    step_done();
    for (int step = 0; step <= EXDET_STEP_MERGE; step++) {
        exdet_work(model, &request, frame, NULL, NULL, workspace, 0, step);
        step_done();
    }
    return 0;
}
