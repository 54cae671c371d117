from leakset.cli import main

main()
