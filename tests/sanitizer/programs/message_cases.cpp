// Runs one case of MPI: NAME [fixed].
#include "main.hpp"
#include "messages.hpp"

int main(int count, char** words) {
  MPI_Init(&count, &words);
  run_case(count, words);
  MPI_Finalize();
}
