from dsph_explorer.cli import main

main()
