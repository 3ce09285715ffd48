"""Problem files that are read rightly, or refused with the cause and what settles it."""

import time

import networkx as nx
import numpy as np
import openpyxl
import pytest
from scipy import sparse
from scipy.io import mmwrite
from support import ROOT

import hopwire as hw
from hopwire.networks.patterns import read_patterns

CASES = ROOT / "tests" / "cases" / "files"
INF = np.inf


def edges(path, **options):
    graph = hw.MaxCut.read(path, **options).graph
    listed = zip(graph.one, graph.other, graph.weight, strict=True)
    return {"-".join(sorted((graph.labels[a], graph.labels[b]))): w for a, b, w in listed}


def costs(path, **options):
    return hw.Assignment.read(path, **options).costs.tolist()


def distances(path, **options):
    return hw.TSP.read(path, **options).distances[0].tolist()


def loads(path, **options):
    return hw.Allocation.read(path, hw.Processors(capacity=1e6), **options).loads.tolist()


def entries(path, **options):
    problem = hw.Qubo.read(path, **options)
    return (problem.quadratic.toarray() + np.diag(problem.linear)).tolist()


def patterns(path, **options):
    values, labels, _ = read_patterns(path, **options)
    return values.tolist(), labels


@pytest.mark.parametrize(
    ("name", "kind", "size", "optimum"),
    [
        ("qubo.mtx", hw.Qubo, 3, -3),
        ("ring.mtx", hw.MaxCut, 4, 4),
        ("counted_triples.txt", hw.Qubo, 4, -5),
        ("weight_first.csv", hw.MaxCut, 3, 16),
        ("thousands.csv", hw.MaxCut, 4, 1206.75),
        ("nbsp.csv", hw.MaxCut, 3, 2),
        ("tabs.tsv", hw.MaxCut, 3, 2),
        ("nx_default.txt", hw.MaxCut, 4, 4),
        ("self_loop.col", hw.MaxCut, 4, 4),
    ],
)
def test_the_size_and_optimum_of_each_case(name, kind, size, optimum):
    problem = kind.read(CASES / name)
    assert (len(problem.rows), problem.reference.optimum) == (size, optimum)


def test_titled_patterns():
    assert patterns(CASES / "titled_patterns.csv") == (
        [[0.1, 0.9], [0.8, 0.2], [0.2, 0.7], [0.9, 0.1]],
        ["low", "high", "low", "high"],
    )


def test_a_dropped_loop_is_noted(caplog):
    hw.MaxCut.read(CASES / "self_loop.col")
    assert "line 4: node 3 is joined to itself; such loops are dropped" in caplog.text


def test_a_merged_cost_is_refused_by_name():
    with pytest.raises(hw.InputError, match="the cells B2:C2 are merged"):
        costs(CASES / "merged.xlsx")


@pytest.mark.parametrize("cells", ["B3:B4", "A3:B3", "B4:C4"])
def test_a_merged_title_is_read_and_a_merged_cell_is_not(tmp_path, cells):
    book, path = openpyxl.Workbook(), tmp_path / "b.xlsx"
    for row in (["March"], [None, "X", "Y", "Z"], ["A", 1, 2, 3], ["B", 4, None, 6]):
        book.active.append(row)
    book.active.merge_cells("A1:D1")
    book.save(path)
    assert costs(path) == [[1, 2, 3], [4, INF, 6]]
    book.active.merge_cells(cells)
    book.save(path)
    with pytest.raises(hw.InputError, match=f"the cells {cells} are merged"):
        costs(path)


PATH = {"1-2": 5, "2-3": 7.5}
NAMED = {"a-b": 5, "b-c": 7.5}


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (edges, "Weight (kg),To,From\n5,2,1\n7.5,3,2\n", PATH),
        (edges, "cost,left,right\n5,1,2\n7.5,2,3\n", PATH),
        (edges, "# weight source target\n5 1 2\n7.5 2 3\n", PATH),
        (edges, ",source,target,weight\n0,1,2,5\n1,2,3,7.5\n", PATH),
        (edges, ",0,1,2\n0,a,b,5\n1,b,c,7.5\n", NAMED),
        (edges, '"from" "to" "weight"\n"1" "a" "b" 5\n"2" "b" "c" 7.5\n', NAMED),
        (edges, "Source,Target,Type,Id,Label,Weight\na,b,Mixed,0,,5\nb,c,Mixed,1,,7.5\n", NAMED),
        (edges, "| from | to | weight |\n|---|---|---|\n| a | b | 5 |\n| b | c | 7.5 |\n", NAMED),
        (edges, "a,b,5,checked twice\nb,c,7.5\n", NAMED),
        (edges, "a b 5,0\nb c 7,5\n", NAMED),
        (edges, "a\t\tb\t5\nb\tc\t7.5\nb\u200b\tc\t7.5\n", NAMED),
        (edges, "p q 1\nc p 2\n", {"p-q": 1, "c-p": 2}),
        (edges, "a,1,5\n1,2,3\n", {"1-a": 5, "1-2": 3}),
        (edges, "Zoë,b\nb,c\nc,Zoe\u0308\n", {"Zoë-b": 1, "b-c": 1, "Zoë-c": 1}),
        (edges, "Pin #1,Pin #2,3\n", {"Pin #1-Pin #2": 3}),
        (entries, "value,j,i\n-1,0,0\n2,1,0\n3,1,1\n", [[-1, 2], [0, 3]]),
        (entries, "3 2\n1 1 -1\n1 2 2\n", [[-1, 2, 0], [0, 0, 0], [0, 0, 0]]),
        (entries, "0.0e+00 0.0e+00 -1\n0.0e+00 1.0e+00 2\n", [[-1, 2], [0, 0]]),
        (costs, "id,a,b\n101,1,2\n205,3,4\n307,5,6\n", [[1, 2], [3, 4], [5, 6]]),
        (costs, "a,b,c\n4,2,3,old\n9,5,6,new\n", [[4, 2, 3], [9, 5, 6]]),
        (costs, ",a,b,Notes\nx,1,2,\ny,3,4,new\n", [[1, 2], [3, 4]]),
        (costs, "#1,5,6\n# a comment\n#2,7,8 # another\n", [[5, 6], [7, 8]]),
        (costs, "Year,2024\nwho,a,b\n,(h),(h)\nx,1,2\ny,3,4\n", [[1, 2], [3, 4]]),
        (distances, "demand,y,x\n9,0,0\n8,3,0\n7,3,4\n", [0, 3, 5]),
        (distances, "x,y,z\n1,1,1\n3,4,7\n1,1,2\n", [0, 7, 1]),
        (loads, "period,load,task\n10,0.5,a\n20,0.25,b\n", [0.5, 0.25]),
        (patterns, "# a,b,label\n1.5,2,0\n3,4,1\n", ([[1.5, 2], [3, 4]], ["0", "1"])),
    ],
)
def test_layouts_and_column_names(write, read, text, expected):
    assert read(write("f.csv", text)) == expected


@pytest.mark.parametrize(
    ("read", "text", "key", "readings"),
    [
        (edges, "a;b;1.200\n", "decimal", {".": {"a-b": 1.2}, ",": {"a-b": 1200}}),
        (costs, '"1,200",2\n3,4\n', "decimal", {".": [[1200, 2], [3, 4]], ",": [[1.2, 2], [3, 4]]}),
        (loads, "a 0,5\nb 1,25\n", "decimal", {".": [5, 25], ",": [0.5, 1.25]}),
        (loads, "0,5\n0,25\n", "decimal", {",": [0.5, 0.25]}),
        (edges, "pa,pb\nx,y\n", "header", {True: {"x-y": 1}, False: {"pa-pb": 1, "x-y": 1}}),
        (
            edges,
            "3 2\n1 2\n1 3\n",
            "header",
            {True: {"1-2": 1, "1-3": 1}, False: {"1-2": 1, "1-3": 1, "2-3": 1}},
        ),
        (entries, "3 3 1\n1 2 4\n", "header", {True: [[0, 4, 0], [0, 0, 0], [0, 0, 0]]}),
        (costs, "Cost table\n5 2 3\n4 5 6\n", "header", {False: [[5, 2, 3], [4, 5, 6]]}),
        (costs, "who,10,20\nx,1,2\ny,3,4\n", "header", {True: [[1, 2], [3, 4]]}),
        (
            patterns,
            "0,1\n1,0\n",
            "header",
            {True: ([[1, 0]], None), False: ([[0, 1], [1, 0]], None)},
        ),
        (
            costs,
            "1,9\n2,8\n3,7\n4,6\n",
            "row_labels",
            {False: [[1, 9], [2, 8], [3, 7], [4, 6]]},
        ),
        (edges, "id,p,q\n1,5,6\n2,6,7\n", "row_labels", {True: {"5-6": 1, "6-7": 1}}),
        (edges, "0,5,0\n5,0,7.5\n0,7.5,0\n", "layout", {"matrix": PATH}),
        (distances, "0,1,2\n1,0,2\n2,2,0\n", "layout", {"matrix": [0, 1, 2]}),
        (
            entries,
            "0 0 2\n0 1 3\n1 1 4\n",
            "layout",
            {"list": [[2, 3], [0, 4]], "matrix": [[0, 0, 3], [0, 1, 4], [0, 0, 4]]},
        ),
    ],
)
def test_an_ambiguous_file_is_refused_until_a_key_settles_it(write, read, text, key, readings):
    path = write("f.csv", text)
    with pytest.raises(hw.InputError, match=rf"(line|column) \d.*set {key} = "):
        read(path)
    for value, expected in readings.items():
        assert read(path, **{key: value}) == expected


def test_the_keys_work_in_a_design(hopwire, write):
    write("g.csv", "a;b;1.200\n")
    design = '[problem]\nkind = "maxcut"\ndecimal = ","\n'
    run = hopwire("simulate", write("d.toml", design + 'file = "g.csv"'), "--engine=fast", "--json")
    assert run.json["cost"] == 1200
    refusal = hopwire("check", write("d.toml", design + "random = { size = 4 }")).err
    assert "problem.decimal: says how to read a file, and there is none" in refusal
    write("l.csv", "0,5\n0,25\n")
    design = '[problem]\nkind = "allocation"\nfile = "l.csv"\ndecimal = ","\nprocessors = 4'
    run = hopwire("simulate", write("d.toml", design), "--engine=fast", "--json")
    assert run.json["optimum"] == 2 * 0.75**2 + 0.5**2 + 0.25**2


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (costs, ",a,b\nx,1,2\ny,,\n", "every cell of row y is empty"),
        (costs, ",a,b\nx,1,\ny,2,\n", "every cell of column b is empty"),
        (costs, "5,2,3\n,,\n7,8,9\n", "line 2: the row is all empty"),
        (costs, "5,,3\n4,,6\n7,,9\n", "column 2: it is all empty"),
        (costs, "5,2,$3\n4,5,$6\n7,8,$9\n", r"line 1, column 3: '\$3' is not a number"),
        (costs, "5;2;3\n4,5,6\n7,8,9\n1,1,1\n", "line 1, column 1"),
        (costs, 'x,1,2,"\ny,3,4,\nz,5,6,"\nw,7,8,\n', "line 1: a quotation mark is not closed"),
        (costs, "worker,job,cost\n7,1,5\n7,2,6\n9,1,7\n", "line 1: heads a list of pairs"),
        (loads, "n/a\n0.5\n0.25\n", "line 1, column 1: 'n/a' is not a number"),
        (edges, "1,2,5 km\n2,3,7 km\n", "line 1, column 3: '5 km' is not a number"),
        (edges, "from,to,weight\na,b,2,5\nb,c,1,5\n", "line 2: 'a b 2 5' is not an edge"),
        (edges, "from,to,km,hours\na,b,2,5\n", "line 1: several columns could hold the values"),
        (edges, "1,2\n#N/A,3\n", "line 2: '#N/A' is a formula that failed"),
        (edges, "1,2\n2,3\nNaN,3\n", "line 3: 'NaN' is not the number of a node"),
        (edges, "1;2\n2;1.000\n", "line 2: '1.000' may have a thousands mark"),
        (edges, "a,#b\n#b,c\nc,a\n", "line 2: could be a comment, or start with a node"),
        (edges, "a b c d\nb c\nc d\n", "line 1: names nodes"),
        (edges, "source,target\na,b\nsource,target\nb,c\n", "could be a heading or an edge"),
        (edges, "4 9\n1 2\n2 3\n3 4\n", "line 1: could be the counts"),
        (entries, "4 3\n1 1 -3\n1 2 2\n", "line 1: promises 3 entries, and 2 follow"),
        (patterns, "a,b,class\n1,2,low\n3,4,high\n", "column 3 .* head it label or remark"),
        (patterns, "a,label\n1,low\n3,high\n4,Total\n", "line 4: 'Total' looks like totals"),
    ],
)
def test_what_could_be_misread_is_refused(write, read, text, message):
    with pytest.raises(hw.InputError, match=message):
        read(write("f.csv", text))


def test_empty_costs_are_named(write, caplog):
    costs(write("c.csv", ",mill,lathe\nAl,,2\nBo,3,4\nCy,,\n"))
    assert "forbidden: (Al, mill), (Cy, mill), (Cy, lathe)" in caplog.text
    assert "every cell of row Cy is empty or forbidden, so it is always left over" in caplog.text
    diagonal = "\n".join("," * k + "7" + "," * (5 - k) for k in range(6))
    costs(write("c.csv", diagonal))
    assert "(line 1, column 2), (line 1, column 3)" in caplog.text
    assert "(line 2, column 6), and 20 more" in caplog.text


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_the_attributes_that_networkx_writes(tmp_path, delimiter):
    graph = nx.Graph([(1, 2, {"colour": "red", "weight": np.float64(5)}), (2, 3, {"weight": 7.5})])
    graph.add_edge(3, 4)
    nx.write_edgelist(graph, tmp_path / "g.txt", delimiter=delimiter)
    assert edges(tmp_path / "g.txt") == PATH | {"3-4": 1}


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_as_scipy_writes_it(tmp_path, form, symmetry):
    path = tmp_path / "m.mtx"
    mmwrite(path, form([[0, 5, 0], [5, 0, 7.5], [0, 7.5, 0]]), symmetry=symmetry)
    assert edges(path) == PATH
    assert entries(path) == [[0, 10, 0], [0, 0, 15], [0, 0, 0]]
    assert hw.Coloring.read(path, 2).shape == (3, 2)
    full = [[1, 2, 3], [2, 4, 5], [3, 5, 6]]
    mmwrite(path, form(full), symmetry=symmetry)
    assert (costs(path), distances(path)) == (full, [0, 2, 3])


@pytest.mark.parametrize(
    ("read", "body", "message"),
    [
        (entries, "coordinate real general\n2 2 1\n1 1 2,5", "line 3: '1 1 2,5' is not an entry"),
        (entries, "coordinate integer general\n2 2 1\n1 1 2.5", "line 3: .* not an entry"),
        (entries, "coordinate real general\n2 2 2\n1 1 2", "line 2: promises 2 entries, and 1"),
        (entries, "array real symmetric\n2 2\n1\n2", "line 2: promises 3 entries, and 2"),
        (entries, "coordinate real symmetric\n2 2 2\n1 2 3\n2 1 3", r"\(1, 2\) is given twice"),
        (entries, "coordinate real general\n2 2 1\n3 1 2", "not a sound MatrixMarket file"),
        (entries, "coordinate complex general\n2 2 1\n1 1 2 1", "complex entries cannot be used"),
        (entries, "array real general\n16000 16000\n1", "limit"),
        (edges, "coordinate real general\n2 2 2\n1 2 3\n2 1 4", "has another weight"),
        (costs, "coordinate real general\n2 2 1\n1 1 2", r"entry \(1, 2\) is not listed"),
        (patterns, "array real general\n1 2\n1\n2", "is a MatrixMarket file"),
    ],
)
def test_bad_matrix_market(write, read, body, message):
    with pytest.raises(hw.InputError, match=message):
        read(write("m.mtx", f"%%MatrixMarket matrix {body}\n"))


@pytest.mark.parametrize(
    "name",
    ["qubo.mtx", "ring.mtx", "counted_triples.txt", "weight_first.csv", "nbsp.csv", "tabs.tsv"],
)
def test_init_asks_for_the_kind_of_a_list(hopwire, name):
    outcome = hopwire("init", CASES / name, "-o", "d.toml")
    assert (outcome.code, "say which with --kind" in outcome.err) == (2, True)


TINY, HUGE = 1e-320, 10**400
SHAPE = np.array([[0, 1, 2], [1, 0, 3], [2, 3, 0]])
MAKERS = [
    hw.Assignment,
    hw.TSP,
    hw.Qubo,
    hw.Ising,
    lambda matrix: hw.Weights(matrix, [0, 0, 0]),
    lambda matrix: hw.Allocation(matrix[1], hw.Processors(capacity=10)),
    lambda matrix: hw.MaxCut([(0, 1, matrix[0][1]), (1, 2, matrix[1][2])]),
]


@pytest.mark.parametrize("make", MAKERS)
def test_numbers_that_are_all_subnormal_or_too_large_are_refused(make):
    with pytest.raises(hw.InputError, match="too small to work with"):
        make(SHAPE * TINY)
    with pytest.raises(hw.InputError, match="too large"):
        make(SHAPE.astype(object) * HUGE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [hw.Qubo, hw.Ising])
def test_subnormal_couplings_beside_ordinary_terms_are_negligible(kind):
    problem = kind(SHAPE * TINY, [1, -2, 3])
    assert problem.energy().activation == kind(SHAPE * 0, [1, -2, 3]).energy().activation


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", MAKERS[2:])
def test_one_subnormal_entry_builds_the_circuit_that_zero_does(make):
    with_zero = np.where(SHAPE == 1, 0.0, SHAPE)
    with_tiny = np.where(SHAPE == 1, TINY, SHAPE)
    built, expected = (hw.build(make(matrix)).energy for matrix in (with_tiny, with_zero))
    assert built.T.toarray().tolist() == expected.T.toarray().tolist()


TSPLIB = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 0 {0}\n3 {0} 0\n"


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (costs, "0,{0}\n{0},0\n"),
        (costs, "2\n0 {0} {0} 0\n"),
        (distances, "x,y\n0,0\n0,{0}\n{0},0\n"),
        (distances, TSPLIB),
        (loads, "{0}\n0\n"),
        (edges, "a b {0}\n"),
        (entries, "0 1 {0}\n"),
        (patterns, "0,{0}\n"),
    ],
)
def test_extreme_numbers_in_files_are_refused(write, read, text):
    with pytest.raises(hw.InputError, match="too small to work with"):
        read(write("f.txt", text.format(TINY)))
    with pytest.raises(hw.InputError, match=r"line \d.*within ±1e\+100"):
        read(write("f.txt", text.format(HUGE)))


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (costs, ",a,b\nx,1,2\n{},3,4\n"),
        (edges, "a,b,1\nb,c,2\nc,{},3\n"),
        (patterns, "a,label\n1,x\n2,{}\n"),
    ],
)
def test_a_very_long_label_is_refused_at_its_line(write, read, text):
    with pytest.raises(hw.InputError, match=r"line 3: the label .* 20,000 characters"):
        read(write("f.csv", text.format("x" * 20_000)))


def test_a_very_long_label_is_refused_in_python():
    with pytest.raises(hw.InputError, match="the limit is 200"):
        hw.Assignment(SHAPE, ["a", "b", "x" * 201])
    with pytest.raises(hw.InputError, match="the limit is 200"):
        hw.MaxCut([("a", "x" * 201)])


def test_many_blank_lines_take_no_quadratic_time(write):
    path, start = write("q.txt", "\n" * 200_000 + "0 1 2\n"), time.process_time()
    assert entries(path) == [[0, 2], [0, 0]]
    assert time.process_time() - start < 10


@pytest.mark.parametrize("read", [costs, distances, loads, edges, entries, patterns])
def test_a_nul_in_a_path(read):
    with pytest.raises(hw.InputError, match="the path holds a NUL character"):
        read("a\0.csv")
