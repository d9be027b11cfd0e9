/* One NPC lives through a day of changing weather. The exported tree says when it goes home. */
#include <math.h>
#include <stdio.h>

#include "forager.h"

static float within_0_and_1(float x) { return fminf(fmaxf(x, 0), 1); }

int main(void) {
    static const char *const weathers[] = {"clear", "overcast", "drizzle", "heavy rain"};
    static const int day[] = {0, 3, 1, 2, 0};
    float wetness = 0, illness = 0;

    for (int spell = 0; spell < 5; spell++) {
        int weather = day[spell], outdoors = 0;
        for (int step = 0; step < 100; step++) {
            float inputs[3];
            inputs[FORAGER_INPUT_RAININESS] = weather / 3.0f;
            inputs[FORAGER_INPUT_WETNESS] = wetness;
            inputs[FORAGER_INPUT_ILLNESS] = illness;
            int gathers = forager_act(inputs, NULL) == FORAGER_ACTION_GATHER_FOOD;

            float rain = gathers && weather > 1 ? (weather - 1) / 2.0f : 0;
            wetness = within_0_and_1(wetness + (rain > 0 ? 0.2f * rain : -0.02f));
            illness = within_0_and_1(illness + (wetness > 0.2f ? 0.01f : -0.002f));
            outdoors += gathers;
        }
        printf("%-10s  gathered for %3d of 100 steps, illness %.2f\n", weathers[weather], outdoors, illness);
    }
    return 0;
}
