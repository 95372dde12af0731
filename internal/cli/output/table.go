package output

import (
	"strings"
	"unicode/utf8"
)

// columnGap is the number of spaces between two columns.
const columnGap = 2

// Table aligns rows of equal length in columns, and makes each cell printable.
func Table(rows [][]string) string {
	return ColouredTable(rows, func(_ int, cell string) string { return cell })
}

// ColouredTable is Table with each cell passed through colour. Cells are measured
// first, since text/tabwriter would count colour codes as part of their width.
func ColouredTable(rows [][]string, colour func(column int, cell string) string) string {
	if len(rows) == 0 {
		return ""
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(cell)))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = Printable(cell)
			line.WriteString(colour(i, cell))
			line.WriteString(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+columnGap))
		}
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return table.String()
}
