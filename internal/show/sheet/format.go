package sheet

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadcell/internal/record"
)

// Missing stands in for a figure that was not measured.
const Missing = "-"

// Unsound marks figures that are not to be taken as they stand.
const Unsound = "✗"

// Figure writes a number with three significant digits, or whole from 100 up.
func Figure(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(value)*1.0005)))
	return Grouped(strconv.FormatFloat(value, 'f', min(max(decimals, 0), 6), 64))
}

// Whole writes a count.
func Whole(n int) string { return Grouped(strconv.Itoa(n)) }

// Grouped puts commas between the thousands of a whole number.
func Grouped(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Number writes a figure and its unit, or Missing.
func Number(value record.Number, unit string) string {
	if !value.Known {
		return Missing
	}
	return Figure(value.Value) + unit
}

// Milliseconds changes to seconds from ten of them up.
func Milliseconds(ms record.Number) string {
	if ms.Value >= 9999.5 {
		return Figure(ms.Value/1000) + " s"
	}
	return Number(ms, " ms")
}

// Percent rounds down, so that a share just short of a target never shows as meeting it.
func Percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1000+1e-9)/10, 'f', -1, 64) + "%"
}

// Plural writes a count and its noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Whole(n) + " " + noun + "s"
}

// Rate writes a rate that was tried with all its digits.
func Rate(value float64) string { return Grouped(fmt.Sprintf("%.12g", value)) }

// Exact writes a program's own figure in full, up to eight digits or its whole part.
func Exact(value record.Number) string {
	if !value.Known {
		return Missing
	}
	decimals := 6
	if value.Value != 0 {
		decimals = min(max(7-int(math.Floor(math.Log10(math.Abs(value.Value)))), 0), 6)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value.Value, 'f', decimals, 64), 64)
	if rounded == 0 && value.Value != 0 {
		return strconv.FormatFloat(value.Value, 'g', 4, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Amount is a figure in a column where hundredths are the least that matters.
func Amount(value record.Number) string {
	if value.Known && value.Value < 1 {
		return strconv.FormatFloat(value.Value, 'f', 2, 64)
	}
	return Number(value, "")
}

// Ratio writes a ratio with three decimals.
func Ratio(value record.Number) string {
	if !value.Known {
		return Missing
	}
	return strconv.FormatFloat(value.Value, 'f', 3, 64)
}

// InPercent turns a share into a percentage.
func InPercent(share record.Number) record.Number {
	share.Value *= 100
	return share
}

// JoinKnown joins the parts that are not empty.
func JoinKnown(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// List joins items as a sentence does, and counts those beyond the first few.
func List(items []string) string {
	const most = 4
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > most:
		return strings.Join(items[:most-1], ", ") + " and " + Whole(n-most+1) + " more"
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Phrases is a list of figures that leaves out the ones not measured.
type Phrases []string

// Add adds a figure between two texts, if it is known.
func (p *Phrases) Add(before string, value record.Number, after string) {
	if value.Known {
		*p = append(*p, before+Figure(value.Value)+after)
	}
}

// Cost writes that of a million tokens, and is "" where no price is known.
func Cost(perMillion record.Number) string {
	if !perMillion.Known {
		return ""
	}
	return Figure(perMillion.Value) + " per million output tokens"
}

// AtCost goes on from an answer with its cost, if that is known.
func AtCost(perMillion record.Number) string {
	if !perMillion.Known {
		return ""
	}
	return ", at a cost of " + Cost(perMillion)
}
