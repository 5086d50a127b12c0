from gru_codegen.cli import main

main()
