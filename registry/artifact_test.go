package registry_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/quench/quench/registry"
)

func csvOf(t *testing.T, table *registry.Table) string {
	t.Helper()
	var text strings.Builder
	if err := table.WriteCSV(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func encode(t rapid.TB, artifact registry.Artifact) []byte {
	t.Helper()
	var buffer bytes.Buffer
	if err := artifact.Encode(&buffer); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func recode[A registry.Artifact](t rapid.TB, from registry.Artifact, into A) A {
	t.Helper()
	if err := into.Decode(bytes.NewReader(encode(t, from))); err != nil {
		t.Fatal(err)
	}
	return into
}

var anyNumber = rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, 1e16, 1e-4}))

func TestNumbersReadBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := anyNumber.Draw(t, "x")
		if back, err := strconv.ParseFloat(registry.FormatNumber(x), 64); err != nil || math.Float64bits(back) != math.Float64bits(x) {
			t.Fatalf("%v is written %s", x, registry.FormatNumber(x))
		}
	})
	if registry.IsEmpty(math.NaN()) || registry.IsEmpty(math.Sqrt(-1)) || !registry.IsEmpty(-registry.Empty()) {
		t.Error("an empty cell and a NaN are confused")
	}
}

// A cached table must be the very table that its task made.
func TestTablesSurviveTheStore(t *testing.T) {
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "t", "1", " ", ",", ":", `"`, `\`, "\n", "\r", "\r\n", "β", "\xff"}), 0, 3),
		func(parts []string) string { return strings.Join(parts, "") })
	names := texts.Filter(func(name string) bool { return name != "" })
	rapid.Check(t, func(t *rapid.T) {
		table, rows := registry.NewTable(), rapid.IntRange(0, 3).Draw(t, "rows")
		for _, name := range rapid.SliceOfNDistinct(names, 0, 3, rapid.ID).Draw(t, "names") {
			column := registry.Numbers(name, rapid.SliceOfN(rapid.OneOf(anyNumber, rapid.Just(registry.Empty())), rows, rows).Draw(t, "numbers")...)
			if rapid.Bool().Draw(t, "text") {
				column = registry.Texts(name, rapid.SliceOfN(texts, rows, rows).Draw(t, "texts")...)
			}
			column.Axis = rapid.Bool().Draw(t, "axis")
			table.Columns = append(table.Columns, column)
		}
		spell := func(table *registry.Table) (text string) {
			for _, c := range table.Columns {
				text += fmt.Sprintf("%q %t %t %q %v\n", c.Name, c.Axis, c.IsText(), c.Texts, c.Numbers)
			}
			return text
		}
		back := recode(t, table, new(registry.Table))
		if spell(back) != spell(table) || !bytes.Equal(encode(t, back), encode(t, table)) {
			t.Fatalf("%scomes back as\n%s", spell(table), spell(back))
		}
	})
}

func TestFaultyArtifactsAreNotStored(t *testing.T) {
	for want, artifact := range map[string]registry.Artifact{
		`"x" is NaN in row 2`:       registry.NewTable(registry.Numbers("x", registry.Empty(), math.NaN())),
		`two columns are named "x"`: registry.NewTable(registry.Numbers("x"), registry.Texts("x")),
		`"y" has 1 rows`:            registry.NewTable(registry.Numbers("x", 1, 2), registry.Numbers("y", 1)),
		"column 1 has no name":      registry.NewTable(registry.Numbers("", 1)),
		"row 2, column 1 is NaN":    &registry.Array{Rows: 2, Cols: 1, Data: []float64{0, registry.Empty()}},
		"2 x 2 holds 3":             &registry.Array{Rows: 2, Cols: 2, Data: make([]float64, 3)},
		"row 1, column 2 is NaN":    &registry.Couplings{N: 2, Lower: []float64{0, math.NaN(), 0}},
	} {
		wantError(t, artifact.Encode(io.Discard), want)
	}
}

func TestTableAccess(t *testing.T) {
	table := registry.NewTable(
		registry.ColumnOf("x", []registry.Value{registry.NumberValue(1e-6), registry.TextValue("")}),
		registry.ColumnOf("mixed", []registry.Value{registry.NumberValue(2), registry.BoolValue(true)}))
	if got := csvOf(t, table.Select([]int{1, 0, 1})); got != "x,mixed\n,true\n1e-06,2\n,true\n" {
		t.Errorf("the rows are\n%s", got)
	}
	if none := table.Select(nil); none.Len() != 0 || none.Columns[0].IsText() || !none.Columns[1].IsText() {
		t.Errorf("without rows the table is %v", none)
	}
	_, err := table.Numbers("mixed")
	wantError(t, err, "holds text")
	_, err = table.Numbers("X")
	if unknown, ok := errors.AsType[*registry.UnknownColumnError](err); !ok || unknown.Name != "X" || len(unknown.Columns) != 2 {
		t.Errorf("a missing column gives %v", err)
	}
}

func TestArraysAreNPY(t *testing.T) {
	header := "\x93NUMPY\x01\x00v\x00{'descr': '<f8', 'fortran_order': False, 'shape': (1, 2), }"
	want, _ := binary.Append([]byte(header+strings.Repeat(" ", 127-len(header))+"\n"), binary.LittleEndian, []float64{1.5, -2})
	if got := encode(t, &registry.Array{Rows: 1, Cols: 2, Data: []float64{1.5, -2}}); !bytes.Equal(got, want) {
		t.Errorf("got %q, and numpy writes %q", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		array := registry.NewArray(rapid.IntRange(0, 4).Draw(t, "rows"), rapid.IntRange(0, 4).Draw(t, "cols"))
		copy(array.Data, rapid.SliceOfN(anyNumber, 16, 16).Draw(t, "data"))
		if back := recode(t, array, new(registry.Array)); !reflect.DeepEqual(back, array) {
			t.Fatalf("%v comes back as %v", array, back)
		}
	})
}

func TestCouplingsAreStoredAsTheFullMatrix(t *testing.T) {
	for _, n := range []int{0, 1, 15, 16, 17, 50} {
		couplings, full := registry.NewCouplings(n), registry.NewArray(n, n)
		for i := range n {
			for j := range n {
				full.Row(i)[j] = float64(100*max(i, j) + min(i, j) + 1)
				couplings.Set(i, j, full.Row(i)[j])
			}
		}
		if !bytes.Equal(encode(t, couplings), encode(t, full)) || !reflect.DeepEqual(recode(t, full, new(registry.Couplings)), couplings) {
			t.Errorf("couplings of size %d are not their matrix", n)
		}
	}
}

func TestTruncatedArtifactsAreRefused(t *testing.T) {
	figure := &registry.Figure{PDF: []byte("p"), SVG: []byte("sv"), PNG: []byte("png"), Scene: []byte("scene")}
	if back := recode(t, figure, new(registry.Figure)); !reflect.DeepEqual(back, figure) {
		t.Errorf("%s comes back as %s", figure, back)
	}
	for _, artifact := range []registry.Artifact{figure, registry.NewArray(2, 3), registry.NewCouplings(2)} {
		whole := encode(t, artifact)
		for length := range whole {
			if artifact.Decode(bytes.NewReader(whole[:length])) == nil {
				t.Errorf("a %s is read from %d of its %d bytes", artifact.Kind(), length, len(whole))
			}
		}
	}
}
