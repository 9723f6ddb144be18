from barncast_services.cli import main

main()
