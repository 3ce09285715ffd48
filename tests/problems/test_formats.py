import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hopwire as hw

COSTS = [[1.5, 20, 3], [4, -5.25, 6], [7, 8, 1200]]
PLAIN = "1.5,20,3\n4,-5.25,6\n7,8,1200\n"
LABELLED = "who,mill,lathe,drill\nJosé,1.5,20,3\nZoë,4,-5.25,6\nAl,7,8,1200\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("\n", ",,\n,,,,\n"),
        PLAIN.replace("1200", '"1,200.00"').replace("-", "−"),
        " 1.5    20     3\n   4 -5.25     6\n   7     8  1200\n",
        f"Costs for March\n\n{PLAIN}",
        f"Costs for March,,\n{PLAIN}",
        f"# made by a script, v2\n{PLAIN}",
        f"0,1,2\n{PLAIN}",
        "1.5,,20,3\n4,,-5.25,6\n7,,8,1200\n",
        ",0,1,2\n0,1.5,20,3\n1,4,-5.25,6\n2,7,8,1200\n",
        ",1.5,20,3\n,4,-5.25,6\n,7,8,1200\n",
        " 3\n 1.5 20 3 4\n -5.25 6 7 8\n 1.2e3\n",
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
    ],
)
def test_a_matrix_as_people_save_it(write, content):
    assert hw.Assignment.read(write("costs.csv", content)).costs.tolist() == COSTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("corner", ["who,", ",", ""])
def test_labels(write, encoding, corner):
    text = LABELLED.replace("who,", corner)
    problem = hw.Assignment.read(write("costs.csv", text.encode(encoding)))
    assert problem.costs.tolist() == COSTS
    assert (problem.rows, problem.columns) == (("José", "Zoë", "Al"), ("mill", "lathe", "drill"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no numbers"),
        (PLAIN.replace("20", "2o"), "line 1, column 2: '2o' is not a number"),
        (PLAIN.replace("4,", "x,"), "line 2, column 1: 'x' is not a number"),
        (PLAIN.replace("-5.25", "nan"), "line 2, column 2: 'nan' is not a number"),
        (PLAIN.replace(",6", ""), "line 2, column 3: the cell is empty"),
        (PLAIN.replace("20", "1e999"), r"entry \(1, 2\) of the costs is inf"),
        (PLAIN + "9,9,9\n", "lines 1 to 4 hold 4 rows of 3"),
        (LABELLED + "Total,12.5,22.75,1209\n", "line 5: 'Total' looks like totals"),
        (PLAIN.replace("1.5", "#DIV/0!"), "line 1, column 1: '#DIV/0!' is not a number"),
        ("1,200;2\n3;4\n", "line 1, column 1: '1,200' could be 1200 or 1.2"),
        (LABELLED.replace("Al", "Zoë"), "'Zoë' is used 2 times"),
        ("3\n1 2 3 4\n", "needs 9 costs, but 4 follow"),
        ("99999999\n1 2\n", "line 1: .* limit"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x00\x00!\x00", "not a text file"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_place(write, content, message):
    with pytest.raises(hw.InputError, match=f"costs.csv: .*{message}"):
        hw.Assignment.read(write("costs.csv", content))


def test_a_skipped_title_is_reported(write, caplog):
    hw.Assignment.read(write("costs.csv", f"March\n{PLAIN}"))
    assert "line 1 is taken as a title" in caplog.text


D = np.array([[0, 3, 5, 4], [3, 0, 7, 6], [5, 7, 0, 2], [4, 6, 2, 0]])


def tsplib(kind, body, n=4):
    return f"NAME : t\nTYPE : TSP\nDIMENSION : {n}\nEDGE_WEIGHT_TYPE : {kind}\n{body}\nEOF\n"


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "0 3 5 4 3 0 7 6\n5 7 0 2 4 6 2 0"),
        ("UPPER_ROW", "3 5 4\n7 6\n2"),
        ("LOWER_ROW", "3\n5 7\n4 6 2"),
        ("UPPER_DIAG_ROW", "0 3 5 4 0 7 6 0 2 0"),
        ("LOWER_DIAG_ROW", "0 3 0 5 7 0 4 6 2 0"),
        ("UPPER_COL", "3 5 7 4 6 2"),
        ("LOWER_COL", "3 5 4 7 6 2"),
        ("UPPER_DIAG_COL", "0 3 0 5 7 0 4 6 2 0"),
        ("LOWER_DIAG_COL", "0 3 5 4 0 7 6 0 2 0"),
    ],
)
def test_tsplib_matrices(write, layout, numbers):
    text = tsplib("EXPLICIT", f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}")
    assert hw.TSP.read(write("t.tsp", text)).distances.tolist() == D.tolist()


@pytest.mark.parametrize(
    ("kind", "point", "distance"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_2D", "1 1", 1),
        ("CEIL_2D", "1 1", 2),
        ("MAN_2D", "3 4", 7),
        ("MAX_2D", "3 4", 4),
        ("EUC_3D", "2 3 6", 7),
        ("ATT", "30 40", 16),
        ("GEO", "0 1.30", 167),
        ("GEO", "0 -1.30", 167),
    ],
)
def test_tsplib_metrics(write, kind, point, distance):
    zero = " 0" * len(point.split())
    text = tsplib(kind, f"NODE_COORD_SECTION\n2 {point}\n1{zero}\n3{zero}", n=3)
    assert hw.TSP.read(write("t.tsp", text)).distances[1].tolist() == [distance, 0, distance]


SQUARE = tsplib("EUC_2D", "NODE_COORD_SECTION\n1 0 0\n2 0 3\n3 4 3\n4 4 0")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TYPE : TSP", "TYPE : CVRP", "line 2: TYPE 'CVRP' is not supported"),
        ("EUC_2D", "XRAY1", "line 4: EDGE_WEIGHT_TYPE 'XRAY1'"),
        (": 4", ": 5", "line 5: NODE_COORD_SECTION holds 12 numbers and needs 15"),
        (": 4", ": 85900", "line 3: .* limit"),
        ("3 4 3", "3 4 ?", r"line 8: '\?' is not a number"),
        ("EOF", "FIXED_EDGES_SECTION\n1 2\n-1", "line 10: 'FIXED_EDGES_SECTION' is not supported"),
        ("DIMENSION : 4\n", "", "has no DIMENSION"),
    ],
)
def test_bad_tsplib(write, old, new, message):
    with pytest.raises(hw.InputError, match=message):
        hw.TSP.read(write("t.tsp", SQUARE.replace(old, new)))


@pytest.mark.parametrize(
    "content",
    [
        "0,0\n0,3\n4,3\n4,0\n",
        "x,y\n0,0\n0,3\n4,3\n4,0\n",
        "id,x,y\n1,0,0\n2,0,3\n3,4,3\n4,4,0\n",
        "a,0,0\nb,0,3\nc,4,3\nd,4,0\n",
        "0,3,5,4\n3,0,4,5\n5,4,0,3\n4,5,3,0\n",
        ",a,b,c,d\na,-,3,5,4\nb,3,-,4,5\nc,5,4,-,3\nd,4,5,3,\n",
        ",b,a,c,d\na,3,0,5,4\nb,0,3,4,5\nc,4,5,0,3\nd,5,4,3,0\n",
    ],
)
def test_cities_from_csv(write, content):
    expected = hw.TSP.read(write("t.tsp", SQUARE)).distances
    assert hw.TSP.read(write("t.csv", content)).distances.tolist() == expected.tolist()


def test_latitude_and_longitude_give_great_circles(write):
    text = "city,Latitude,Longitude\npole,90,0\nwest,0,-179.5\neast,0,179.5\n"
    d = hw.TSP.read(write("t.csv", text)).distances
    assert (d[0, 1], d[1, 2]) == pytest.approx((10_007.6, 111.2), abs=0.1)


@pytest.mark.parametrize(
    "content",
    [
        "0.1\n0.25\n0.3\n",
        "load\n0.1\n0.25\n0.3\n",
        "0.1,0.25,0.3\n",
        "a,b,c\n0.1,0.25,0.3\n",
        "task;load\na;0,1\nb;0,25\nc;0,3\n",
        "task,load\n1,0.1\n2,0.25\n3,0.3\n",
    ],
)
def test_loads(write, content):
    assert hw.Allocation.read(write("t.csv", content)).loads.tolist() == [0.1, 0.25, 0.3]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([PLAIN, LABELLED, SQUARE, "2\n1 2\n3 4\n", "a,0.1\nb,0.2\n"]),
    st.integers(0, 90),
    st.integers(0, 40),
    st.text(',;\t\n "#-.:019eaé', max_size=6),
)
def test_a_damaged_file_gives_a_problem_or_our_own_error(write, text, start, length, patch):
    path = write("damaged", text[:start] + patch + text[start + length :])
    for kind in (hw.Assignment, hw.TSP, hw.Allocation):
        with contextlib.suppress(hw.InputError):
            assert np.isfinite(kind.read(path).energy().I).all()
