"""A script: `worker.py ENGINE FORMAT SETTINGS` turns DOT on standard input into a picture."""

import sys


def main() -> None:
    try:
        import pygraphviz
    except ImportError as error:
        sys.exit(f"it needs the system's glib and X11 libraries, and did not load ({error})")
    engine, image_format, settings = sys.argv[1:]
    graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode(), strict=False, directed=True)
    sys.stdout.buffer.write(graph.draw(format=image_format, prog=engine, args=settings))


if __name__ == "__main__":
    main()
