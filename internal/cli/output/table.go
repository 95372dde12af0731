package output

import (
	"strings"
	"unicode/utf8"
)

// columnGap is the number of spaces between two columns.
const columnGap = 2

// Table aligns rows of equal length in columns, and makes each cell printable.
func Table(rows [][]string) string {
	var columns Columns
	for _, row := range rows {
		columns.Fit(row)
	}
	var table strings.Builder
	for _, row := range rows {
		table.WriteString(columns.Line(row, func(_ int, cell string) string { return cell }))
	}
	return table.String()
}

// Columns are the widths of a table's columns. Cells are measured before they are
// coloured, whereas text/tabwriter would count colour codes as part of their width.
type Columns struct{ widths []int }

// Fit widens the columns for a row.
func (c *Columns) Fit(row []string) {
	if c.widths == nil {
		c.widths = make([]int, len(row))
	}
	for i, cell := range row {
		c.widths[i] = max(c.widths[i], utf8.RuneCountInString(Printable(cell)))
	}
}

// Line aligns a row that has been fitted, with each cell passed through colour.
func (c *Columns) Line(row []string, colour func(column int, cell string) string) string {
	var line strings.Builder
	for i, cell := range row {
		cell = Printable(cell)
		line.WriteString(colour(i, cell))
		line.WriteString(strings.Repeat(" ", c.widths[i]-utf8.RuneCountInString(cell)+columnGap))
	}
	return strings.TrimRight(line.String(), " ") + "\n"
}
