from recourse_cli.main import main

main()
