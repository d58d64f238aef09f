package record

import (
	"cmp"

	"loadcell/internal/kit/quantity"
)

// Tune is what a search over a variant's matrix looks for. The plan then has only the baseline among its variants.
type Tune struct {
	Maximize  string            `json:"maximize,omitempty" for:"file" holds:"text" help:"the metric, or an expression, to make highest"`
	Minimize  string            `json:"minimize,omitempty" for:"file" holds:"text" help:"the metric, or an expression, to make lowest"`
	Starts    int               `json:"starts" for:"file" default:"30" min:"2" max:"10000" help:"how many times the search may start a setting; the finalists' rounds come on top"`
	Budget    quantity.Duration `json:"budget,omitzero" for:"file" above:"0" help:"the time for everything, the finalists' rounds too"`
	AnyOutput bool              `json:"any_output,omitempty" for:"file" help:"let a setting win whose output is not the baseline's"`
	Where     string            `json:"where,omitempty" holds:"text"`
	Axes      []Axis            `json:"axes"`
	// Baseline has the index of its value on each axis, or -1 on each if it is a variant of its own.
	Baseline []int `json:"baseline"`
	// Matrix is known only to a plan that was read from its file.
	Matrix Matrix `json:"-"`
}

// Axis is one name of a matrix.
type Axis struct {
	Name   string   `json:"name" holds:"text"`
	Values []string `json:"values" holds:"text"`
}

// Matrix makes a combination when it is asked for, given the index of a value on each axis.
type Matrix interface {
	Allows(point []int) bool
	Variant(point []int) (Variant, error)
}

// Metric names what is tuned.
func (t *Tune) Metric() string { return cmp.Or(t.Maximize, t.Minimize) }
