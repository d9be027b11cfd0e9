// Times one decision at a time, by fuzzylite and by two exports, in turns.
#include <fl/Headers.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <vector>

#include "exact.h"
#include "same.h"

static const int DECISIONS = 20000, ROUNDS = 7;
static float rows[DECISIONS][2];

template <typename Decide> static double seconds(Decide decide, std::vector<float> &answers) {
    auto start = std::chrono::steady_clock::now();
    for (int row = 0; row < DECISIONS; row++) decide(rows[row], &answers[row]);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
    std::unique_ptr<fl::Engine> engine(fl::FllImporter().fromFile("module.fll"));
    fl::InputVariable *inputs[] = {engine->getInputVariable(0), engine->getInputVariable(1)};
    std::mt19937 random(0);
    for (auto &row : rows)
        for (int i = 0; i < 2; i++)
            row[i] = std::uniform_real_distribution<float>(inputs[i]->getMinimum(), inputs[i]->getMaximum())(random);
    auto theirs = [&](const float *row, float *answer) {
        for (int i = 0; i < 2; i++) inputs[i]->setValue(row[i]);
        engine->process();
        *answer = engine->getOutputVariable(0)->getValue();
    };
    // Through a pointer, so that the compiler can't work on several decisions at once.
    void (*volatile ours[])(const float *, float *) = {same_evaluate, exact_evaluate};

    std::vector<float> answers[3];
    std::vector<double> times[3];
    for (auto &own : answers) own.resize(DECISIONS);
    for (int round = 0; round < ROUNDS; round++) {
        times[0].push_back(seconds(theirs, answers[0]));
        for (int i = 0; i < 2; i++) times[i + 1].push_back(seconds(ours[i], answers[i + 1]));
    }
    for (int i = 0; i < 3; i++) {
        float gap = 0;
        for (int row = 0; row < DECISIONS; row++) gap = std::max(gap, std::fabs(answers[i][row] - answers[0][row]));
        std::sort(times[i].begin(), times[i].end());
        std::printf("%g %g\n", 1e9 * times[i][ROUNDS / 2] / DECISIONS, gap);
    }
}
