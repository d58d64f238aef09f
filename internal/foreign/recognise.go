package foreign

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"loadcell/internal/record"
)

// Inputs names the files of an import.
type Inputs struct {
	Path string
	// Samples and Marks are for the formats that keep those in files of their own.
	Samples, Marks string
}

// Read recognises a file by its content, and reads it.
func Read(in Inputs) (*Imported, error) {
	head, err := headOf(in.Path)
	read := resultReader(head)
	switch {
	case err != nil:
		return nil, err
	case len(head) == 0:
		return nil, fmt.Errorf("%s is empty", in.Path)
	case read != nil && head[0] != '{':
		return nil, fmt.Errorf("%s must start with a JSON object, not with %.20q; remove what stands before and after it", in.Path, head)
	case read != nil && (in.Samples != "" || in.Marks != ""):
		return nil, fmt.Errorf("--samples and --marks go with touchstone's and Marvin's files, and %s is neither", in.Path)
	case read != nil:
		return read(in.Path)
	case bytes.Contains(head, []byte(`"t_start"`)) || (head[0] == '{' && in.Samples != ""):
		if in.Marks != "" {
			return nil, errors.New("--marks goes with a Marvin benchmark file, not with request records")
		}
		return readTouchstone(in)
	case head[0] == '{' || head[0] == '[':
		return nil, fmt.Errorf("%s is JSON, but not of a kind that can be imported; see `loadcell import --help`", in.Path)
	case in.Samples != "":
		return nil, fmt.Errorf("--samples goes with request records in JSON Lines, and %s is not that", in.Path)
	}
	return readMarvin(in)
}

// resultReader knows a load generator's file by keys that only it has; nil if
// it is none. A key cannot match inside a text, whose quotes are escaped.
func resultReader(head []byte) func(path string) (*Imported, error) {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(head, []byte(`"`+key+`"`)) })
	}
	switch {
	case !bytes.Contains(head, []byte("{")) || has("t_start"):
		return nil
	case has("request_start_ns", "benchmark_phase"):
		return readAIPerf
	case has("guidellm_version", "benchmarks"):
		return readGuideLLM
	case has("input_config", "time_to_first_token"):
		return refuseAIPerfSummary
	case has("num_prompts", "ttfts", "total_output_tokens", "generated_texts"):
		return readVLLM
	}
	return nil
}

// headOf returns the start of a file's text.
func headOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head, err := bufio.NewReaderSize(record.Text(file), 64<<10).Peek(64 << 10)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return bytes.TrimSpace(head), err
}
