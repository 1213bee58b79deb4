package table

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quench/quench/registry"
)

// keyColumns looks up the columns that a parameter lists.
func keyColumns(table *registry.Table, names []string) ([]registry.Column, error) {
	columns := make([]registry.Column, len(names))
	for i, name := range names {
		var err error
		if columns[i], err = table.Column(name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func validateKeys(param string, names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return registry.BadParam(param, "%q is listed twice", name)
		}
		seen[name] = true
	}
	return nil
}

// rowKey is equal for rows whose cells in these columns read the same.
func rowKey(columns []registry.Column, row int) string {
	var key []byte
	for _, column := range columns {
		cell := column.At(row)
		if cell.Number == 0 {
			cell.Number = 0 // -0 is the same key
		}
		key = strconv.AppendQuote(key, cell.String())
	}
	return string(key)
}

// describeRow spells a row's cells for a message: "n = 16, beta = 0.5".
func describeRow(columns []registry.Column, row int) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cell := column.At(row)
		text := cell.String()
		switch {
		case cell.IsEmpty():
			text = "(empty)"
		case column.IsText():
			text = strconv.Quote(text)
		}
		cells[i] = column.Name + " = " + text
	}
	return strings.Join(cells, ", ")
}

// verdicts lists the rows on which a condition is true, and the others. An
// empty cell makes a condition false.
func verdicts(table *registry.Table, condition registry.Formula) (holding, others []int, err error) {
	column, err := condition.Column("", table)
	if err != nil {
		return nil, nil, err
	}
	for row := range column.Len() {
		switch verdict := column.At(row).String(); verdict {
		case "1", "true":
			holding = append(holding, row)
		case "0", "-0", "false", "":
			others = append(others, row)
		default:
			// Were any number but 0 true, a forgotten comparison would pass every check.
			return nil, nil, fmt.Errorf("%s is %s in row %d, and a condition must be true or false: compare it with something",
				condition, verdict, row+1)
		}
	}
	return holding, others, nil
}
