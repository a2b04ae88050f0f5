from gerede_node.cli import main

main(prog_name="gerede")
