from rayphrase.cli import main

main()
