from fastvec.cli.main import run_process

run_process()
