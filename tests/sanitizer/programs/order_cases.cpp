// Runs one case of fences, races or teams: NAME [fixed].
#include "fences.hpp"
#include "main.hpp"
#include "nesting.hpp"
#include "races.hpp"
#include "teams.hpp"

int main(int count, char** words) { run_case(count, words); }
