// Package chart holds points, few enough to be drawn, for the page's script and for plots.
package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"loadcell/internal/judge/sampled"
	"loadcell/internal/kit/escape"
	"loadcell/internal/record"
)

// Chart is some lines on one scale. One without any was not measured.
type Chart struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	XUnit string `json:"xUnit"`
	LogX  bool   `json:"logX,omitempty"`
	LogY  bool   `json:"logY,omitempty"`
	// Most is the top of the scale, for a quantity that has one.
	Most  float64 `json:"most,omitempty"`
	Lines []Line  `json:"lines"`
	// Limits lie across the chart, Marks stand in it, and Bands shade a stretch of it.
	Limits []Rule `json:"limits,omitempty"`
	Marks  []Rule `json:"marks,omitempty"`
	Bands  []Band `json:"bands,omitempty"`
	// Ribbon lies behind the lines. With one, the scale fits the data and need not start at zero.
	Ribbon *Ribbon `json:"ribbon,omitempty"`
}

// Ribbon is a range at each X.
type Ribbon struct {
	X    []float64 `json:"x"`
	Low  []float64 `json:"low"`
	High []float64 `json:"high"`
}

// Add adds the range at an x that is past the others.
func (r *Ribbon) Add(x, low, high float64) {
	const digits = 5
	r.X = append(r.X, x)
	r.Low = append(r.Low, significant(low, digits))
	r.High = append(r.High, significant(high, digits))
}

// Style is how a line is drawn.
type Style string

// The styles. Joined is Dots on a line, and a Curve has Spots.
const (
	Plain  Style = "line"
	Joined Style = "joined"
	Dots   Style = "dots"
	Steps  Style = "steps"
	Curve  Style = "curve"
)

// The colours of the style sheet that have a meaning.
const (
	Missed  = "bad"
	Neutral = "muted"
)

// Colour returns one of the style sheet's colours for series, counted from 0.
func Colour(i int) string {
	const colours = 8
	return "series" + strconv.Itoa(i%colours)
}

// Line is one series of a chart, in order of X unless it is a Curve.
type Line struct {
	Label  string    `json:"label"`
	Style  Style     `json:"style"`
	Colour string    `json:"colour"`
	X      []float64 `json:"x"`
	Y      []float64 `json:"y"`
	Spots  []Spot    `json:"spots,omitempty"`
	// Breaks are values of X across which nothing was read.
	Breaks []float64 `json:"breaks,omitempty"`
}

// Spot is what a curve knows of a point besides its place. Label is written beside it, and Text shown when it is pointed at.
type Spot struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	// These are the ends of its bars.
	Left   float64 `json:"left"`
	Right  float64 `json:"right"`
	Bottom float64 `json:"bottom"`
	Top    float64 `json:"top"`

	IsHollow  bool `json:"hollow,omitempty"`
	IsLeftOut bool `json:"leftOut,omitempty"`
	IsBest    bool `json:"best,omitempty"`
}

// AddSpot adds a point to a curve. Its bars stop far outside any chart, since those of two trials can be endless.
func (l *Line) AddSpot(x, y float64, spot Spot) {
	const digits, farthest = 5, 100
	l.X = append(l.X, significant(x, digits))
	l.Y = append(l.Y, significant(y, digits))
	spot.Left, spot.Right = significant(spot.Left, digits), significant(min(spot.Right, farthest*x), digits)
	spot.Bottom, spot.Top = significant(spot.Bottom, digits), significant(min(spot.Top, farthest*y), digits)
	l.Spots = append(l.Spots, spot)
}

// Rule is a named line across or up a chart.
type Rule struct {
	Label string  `json:"label"`
	At    float64 `json:"at"`
}

// Band is a shaded stretch of a chart.
type Band struct {
	Label  string  `json:"label"`
	Colour string  `json:"colour"`
	From   float64 `json:"from"`
	To     float64 `json:"to"`
}

// Add draws points that are in order of x, if there are any. Of those that round to one x, the highest stays.
func (c *Chart) Add(label string, style Style, colour string, points sampled.Column) {
	const xDigits, yDigits = 8, 5
	line := Line{Label: escape.Plain(label), Style: style, Colour: colour}
	for _, p := range points {
		x, y := significant(p.TimeS, xDigits), significant(p.Value, yDigits)
		switch last := len(line.X) - 1; {
		case math.IsNaN(x+y) || math.IsInf(x+y, 0) || (c.LogY && y <= 0):
		case last >= 0 && line.X[last] == x:
			line.Y[last] = max(line.Y[last], y)
		default:
			line.X = append(line.X, x)
			line.Y = append(line.Y, y)
		}
	}
	if len(line.X) > 0 {
		c.Lines = append(c.Lines, line)
	}
}

func significant(value float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return rounded
}

// HighestByTime returns at most n of the points, in order: the highest of each
// equal stretch of time. A mean would hide the one slow request in a million.
func HighestByTime(points sampled.Column, n int) sampled.Column {
	if len(points) <= n {
		return slices.SortedFunc(slices.Values(points), sampled.ByTime)
	}
	from, to := slices.MinFunc(points, sampled.ByTime).TimeS, slices.MaxFunc(points, sampled.ByTime).TimeS
	buckets := make([]record.Maybe[sampled.Point], n)
	for _, p := range points {
		i := 0
		if to > from {
			i = min(int((p.TimeS-from)/(to-from)*float64(n)), n-1)
		}
		if !buckets[i].Known || p.Value > buckets[i].Value.Value {
			buckets[i] = record.Some(p)
		}
	}
	var highest sampled.Column
	for _, bucket := range buckets {
		if bucket.Known {
			highest = append(highest, bucket.Value)
		}
	}
	return highest
}

// Histogram returns the left edge and count of each bin, and then the last one's
// right edge. Bins widen by a factor where the values span more than linear ones could show.
func Histogram(values []float64) (bins sampled.Column, logarithmic bool) {
	const fewest, most, widestLinear = 8, 60, 20
	low, high := slices.Min(values), slices.Max(values)
	n := min(max(2*int(math.Sqrt(float64(len(values)))), fewest), most)
	scale, unscale := func(v float64) float64 { return v }, func(v float64) float64 { return v }
	if logarithmic = low > 0 && high > low*widestLinear; logarithmic {
		scale, unscale = math.Log, math.Exp
	}
	// Values that are all alike still get bins that can be told apart.
	width := max(scale(high)-scale(low), math.Abs(scale(high))*1e-3, 1e-3) / float64(n)
	for i := range n + 1 {
		bins = append(bins, sampled.Point{TimeS: unscale(scale(low) + float64(i)*width)})
	}
	for _, value := range values {
		bins[min(int((scale(value)-scale(low))/width), n-1)].Value++
	}
	return bins, logarithmic
}

// SharedAxis is charts over one stretch of time.
type SharedAxis struct {
	From   float64 `json:"from"`
	To     float64 `json:"to"`
	Panels []Chart `json:"panels"`
	Marks  []Rule  `json:"marks,omitempty"`
	Bands  []Band  `json:"bands,omitempty"`
	// Multiples stand beneath the panels.
	Multiples []Multiples `json:"multiples,omitempty"`
}

// Multiples is small charts of one quantity, on one scale.
type Multiples struct {
	Title  string  `json:"title"`
	Panels []Chart `json:"panels"`
}

// Fit makes the axis span everything that is on it.
func (a *SharedAxis) Fit() {
	span := func(from, to float64) {
		a.From = min(a.From, from)
		a.To = max(a.To, to)
	}
	for _, panel := range a.Panels {
		for _, line := range panel.Lines {
			span(line.X[0], line.X[len(line.X)-1])
		}
	}
	// The baseline samples come a moment before the trial's clock starts.
	if a.From > -1 {
		a.From = 0
	}
	for _, mark := range a.Marks {
		span(mark.At, mark.At)
	}
	for _, band := range a.Bands {
		span(band.From, band.To)
	}
	a.To += cmp.Or((a.To-a.From)/200, 1)
}
