/* Detects in one BGR frame, as a C program would: caller MODEL FRAME WIDTH HEIGHT MIN_SIZE THREADS [MISTAKE] */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "exdet.h"

static exdet_request request;
static exdet_box boxes[EXDET_MAX_BOXES];
static char *model, *frame, *workspace;

static char *read_file(const char *path, int64_t *size) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    rewind(file);
    char *content = (char *)malloc(*size);
    if (fread(content, 1, *size, file) != (size_t)*size) exit(2);
    return content;
}

static int64_t checked(int64_t result) {
    if (result < 0) {
        printf("%d\n", (int)result);
        exit(0);
    }
    return result;
}

static void *work(void *worker) {
    while (checked(exdet_work(model, &request, frame, NULL, NULL, workspace, (intptr_t)worker, EXDET_STEP_MERGE)))
        sched_yield();
    return NULL;
}

int main(int count, char **words) {
    const char *mistake = count > 7 ? words[7] : "";
    int64_t model_size, frame_size, found;
    model = read_file(words[1], &model_size);
    frame = read_file(words[2], &frame_size);
    request.width = atoi(words[3]);
    request.height = atoi(words[4]);
    request.min_size = atoi(words[5]);
    request.threads = atoi(words[6]);
    request.pixels = EXDET_BGR;
    request.stride = 3 * request.width - !strcmp(mistake, "stride");

    if (strcmp(mistake, "unchecked")) checked(exdet_check_model(model, model_size));
    int64_t size = checked(exdet_workspace_size(model, model_size, &request)) - !strcmp(mistake, "short");
    workspace = (char *)malloc(size + 1) + !strcmp(mistake, "unaligned");
    if (request.threads == 1) {
        found = exdet_detect(model, model_size, &request, frame, NULL, NULL, workspace, size, boxes, EXDET_MAX_BOXES);
    } else {
        pthread_t threads[EXDET_MAX_THREADS];
        checked(exdet_begin(model, model_size, &request, workspace, size));
        for (intptr_t worker = 0; worker < request.threads; worker++)
            pthread_create(&threads[worker], NULL, work, (void *)worker);
        for (int worker = 0; worker < request.threads; worker++) pthread_join(threads[worker], NULL);
        found = exdet_collect(workspace, boxes, EXDET_MAX_BOXES);
    }
    for (exdet_box *box = boxes; box < boxes + checked(found); box++)
        printf("%d %d %d %d %d %d %d %d\n", box->left, box->top, box->right, box->bottom, box->score, box->confidence,
               box->class_id, box->exemplar_id);
    return 0;
}
