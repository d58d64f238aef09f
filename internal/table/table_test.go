package table

import (
	"strings"
	"testing"
)

func TestSpreadsheetFormsGiveTheSameRow(t *testing.T) {
	for _, text := range []string{"\n,,\n1.5,,7\n", "\r\n;;\r\n1,5;;7\r\n", "\n\t\t\n1.5\t\t7\n", "\n,,,\n\"1.5\", , 7,\n"} {
		row, err := newGuessing("t.csv", strings.NewReader(text)).Next()
		first, _ := row.Number(0, "first")
		second, _ := row.Number(1, "second")
		if err != nil || row.Line != 3 || row.Width() != 3 || first.Value != 1.5 || second.Known {
			t.Errorf("%q gave %+v, %v", text, row, err)
		}
	}
}

func TestDoubtfulCellsAreRefusedWithTheirLine(t *testing.T) {
	for _, cell := range []string{"1,500", "1.500,5", "NaN", "inf", "n/a", `a"b`} {
		rows := newGuessing("t.csv", strings.NewReader("1;2\n"+cell+";2\n"))
		_, _ = rows.Next()
		row, err := rows.Next()
		if err == nil {
			_, err = row.Number(0, "first")
		}
		if err == nil || !strings.HasPrefix(err.Error(), "t.csv:2: ") {
			t.Errorf("%q gave the error %v", cell, err)
		}
	}
}
