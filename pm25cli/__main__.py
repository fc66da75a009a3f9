from pm25cli.cli.main import main

main()
