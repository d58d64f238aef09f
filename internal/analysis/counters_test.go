package analysis

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestJSONArrayIsASeriesWhenEveryItemIsANumber(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counters.json")
	text := `{"bare": [1.5, 2e1], "quoted": [ "1.5", 2 ], "empty": [], "words": ["1", "x"], "gap": [1, null], "nan": ["NaN"], "nested": [[1]]}`
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	counters, want := newCounters(), map[string][]float64{"bare": {1.5, 20}, "quoted": {1.5, 2}, "empty": {}}
	if err := counters.readFile(path); err != nil || !reflect.DeepEqual(counters.Series, want) {
		t.Errorf("got %v, %v; want %v", counters.Series, err, want)
	}
}
