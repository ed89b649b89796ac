from phantommap.cli.main import main

main()
