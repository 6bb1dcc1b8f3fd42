// Runs one case: NAME [fixed].
#include "launches.hpp"
#include "main.hpp"
#include "meant.hpp"
#include "memory.hpp"
#include "mirrors.hpp"
#include "pairs.hpp"
#include "process.hpp"
#include "sides.hpp"
#include "unseen.hpp"

int main(int count, char** words) { run_case(count, words); }
