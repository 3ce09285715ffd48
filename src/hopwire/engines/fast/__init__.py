"""The fast engine: compiled solvers of the same netlist that ngspice gets.

| Solver | Takes | Set up by | Transient | Sweep |
|---|---|---|---|---|
| explicit | Stages that follow in turn | `signal_flow` | `explicit` | `feed_forward` |
| implicit | Any devices that have equations | `nodal` | `implicit` | `dc` |

`transient` and `sweep` try them in that order. The transient solvers run several boards at once, on
the numbers of `lanes`.
"""
