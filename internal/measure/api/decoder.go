package api

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/go-faster/jx"

	"loadcell/internal/measure/api/errortext"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// decoder reads one reply in its API's terms.
type decoder struct {
	repeat   repeat
	keepText bool
	wire.Stream
	// whole says that one JSON body was asked for, not a stream.
	whole bool
	api   *Definition
	input inputParts
	// inputs were sent in a batch, and each must have a result, unless enough is set.
	inputs, enough int
	// refusal is what the server said in place of an answer.
	refusal []byte
}

func newDecoder(api *Definition, whole bool, call wire.Call, done func(*wire.Reply)) *decoder {
	s := &decoder{api: api, whole: whole, keepText: call.KeepText, inputs: max(call.Inputs, 1)}
	framing := api.framing
	if whole {
		framing = wire.Whole
	}
	s.Init(call, framing, s, done)
	s.Reply.MaySummarize = api.maySummarize
	s.CountHeader = api.countHeader
	return s
}

func (s *decoder) Event(data []byte, isError bool) {
	data = bytes.TrimSpace(data)
	if s.Ended() || (len(data) == 0 && !isError) {
		return
	}
	opens := s.NoteEvent()
	if isError {
		s.Fail(record.ErrServerError, cmp.Or(errortext.InStream(data), noMessage))
		return
	}
	if string(data) == "[DONE]" {
		s.conclude()
		return
	}
	if text := s.repeat.match(data); text != nil {
		if s.keepText && s.repeat.answer {
			s.Reply.Answer = append(s.Reply.Answer, text...)
		}
		s.Chunk(text, s.repeat.answer, s.repeat.reasoning)
		return
	}
	s.parse(data, opens)
}

// scratch is what parsing one event needs. Streams share them, which keeps
// each stream small and the scratch in the processor's cache.
type scratch struct {
	decoder jx.Decoder
	event   event
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *decoder) parse(data []byte, opens bool) {
	work := scratches.Get().(*scratch)
	defer scratches.Put(work)
	ev := &work.event
	*ev = event{text: ev.text[:0], answerText: ev.answerText[:0], calls: ev.calls[:0], keep: s.keepText, identify: s.Reply.Chunks == 0}
	work.decoder.ResetBytes(data)
	if s.api.decode(&work.decoder, ev) != nil || !atEnd(&work.decoder) {
		if s.Flushing && (s.api.framing != wire.Lines || data[0] == '{') {
			s.Fail(record.ErrTruncated, "the stream ended in the middle of an event")
		} else {
			s.Fail(record.ErrMalformed, "an event is not a JSON object: "+string(data[:min(len(data), wire.KeptBodyBytes)]))
		}
		return
	}
	// A whole reply of Ollama's looks like a stream's last line.
	if ev.done && s.api.framing == wire.Lines && s.PlainJSON && s.Reply.Chunks == 0 && len(ev.text) > 0 {
		s.Fail(record.ErrMalformed, oneBodyMessage)
		return
	}
	// The delta that opens a stream names the role, and is no token.
	ev.delta = ev.delta && !opens
	s.repeat.learn(data, ev)
	if len(ev.text) > 0 {
		s.Reply.Answer = append(s.Reply.Answer, ev.answerText...)
		s.Chunk(ev.text, ev.answer, ev.reasoning)
	} else if ev.delta && ev.finish == "" && s.Reply.FinishReason == "" {
		s.Blank()
	}
	s.note(ev)
	if ev.done {
		s.conclude()
	}
}

// atEnd reports whether nothing is left. Skip alone also gives io.EOF for a value that is cut off.
func atEnd(d *jx.Decoder) bool { return d.Next() == jx.Invalid && errors.Is(d.Skip(), io.EOF) }

// note takes what an event says besides its text.
func (s *decoder) note(ev *event) {
	r := &s.Reply
	if ev.identify {
		r.Model = cmp.Or(ev.model, r.Model)
		r.Fingerprint = cmp.Or(ev.fingerprint, r.Fingerprint)
	}
	r.Usage.Merge(ev.usage)
	if ev.input.total() > 0 { // zeros alone are placeholders
		s.input.merge(ev.input)
		r.Usage.Input = record.Some(s.input.total())
		r.Usage.Cached = s.input.read
	}
	// A gateway may add its own "stop" after the engine's bad ending.
	if ev.finish != "" && errortext.KindOfEnding(r.FinishReason) == "" {
		r.FinishReason = ev.finish
		r.Finished = cmp.Or(r.Finished, s.Now())
	}
	s.gather(ev.calls)
	r.Summarized = r.Summarized || ev.summary
	r.Sealed = r.Sealed || ev.sealed
	if ev.restatesRefusal && ev.refusal != "" {
		s.refusal = s.refusal[:0]
	}
	s.refusal = append(s.refusal, ev.refusal[:min(len(ev.refusal), wire.KeptBodyBytes-len(s.refusal))]...)
	if ev.failure != "" {
		s.Fail(record.ErrServerError, ev.failure)
	}
}

func (s *decoder) Conclude(kept []byte) {
	switch {
	case s.whole:
		s.endWhole(kept)
	case s.Reply.FinishReason != "":
		s.conclude()
	case len(kept) == 0 || kept[0] == ':':
		s.Fail(record.ErrTruncated, "the stream ended with no finish reason and no terminator")
	default:
		s.failNoStream(kept)
	}
}

func (*decoder) Explain(body []byte) string { return errortext.Of(body) }

// repeat recognises an event that differs from the last one parsed in nothing
// but its text, as nearly all of a stream's do. Comparing bytes is far cheaper
// than parsing, and gives the same result.
type repeat struct {
	// around is the known event without its text, which stood at textAt.
	around            []byte
	textAt            int
	answer, reasoning bool
	// room holds a usual around, so that it is fetched from memory with its stream.
	room [240]byte
}

// learn keeps the shape of an event that carried one plain string of text and nothing else of note.
func (r *repeat) learn(data []byte, ev *event) {
	const longest = 2 << 10
	if len(data) > longest || ev.texts != 1 || ev.rawText == nil || ev.finish != "" || ev.failure != "" || ev.usage != (wire.Usage{}) ||
		ev.input != (inputParts{}) || ev.done || ev.refusal != "" || len(ev.calls) > 0 {
		return
	}
	// rawText is a part of data, so their capacities end at the same byte.
	r.textAt = cap(data) - cap(ev.rawText)
	if r.around == nil {
		r.around = r.room[:]
	}
	r.around = append(append(r.around[:0], data[:r.textAt]...), data[r.textAt+len(ev.rawText):]...)
	r.answer, r.reasoning = ev.answer, ev.reasoning
}

// match returns the text of an event of the known shape, or nil.
func (r *repeat) match(data []byte) []byte {
	length := len(data) - len(r.around)
	if len(r.around) == 0 || length <= 0 {
		return nil
	}
	end := r.textAt + length
	if !bytes.Equal(data[:r.textAt], r.around[:r.textAt]) || !bytes.Equal(data[end:], r.around[r.textAt:]) {
		return nil
	}
	for _, c := range data[r.textAt:end] {
		if c == '"' || c == '\\' || c < ' ' {
			return nil
		}
	}
	return data[r.textAt:end]
}

// conclude ends a reply whose stream ended in order, which does not make it a success.
func (s *decoder) conclude() {
	if s.Ended() {
		return
	}
	s.Orderly = true
	kind := errortext.KindOfEnding(s.Reply.FinishReason)
	said := strings.TrimSpace(string(s.refusal))
	switch {
	case kind == "" && said == "":
		s.Finish()
	case kind == "":
		s.Fail(record.ErrRefused, "the model refused: "+said)
	case said == "":
		s.Fail(kind, "the server ended the reply with the finish reason "+s.Reply.FinishReason)
	default:
		s.Fail(kind, "the server ended the reply with the finish reason "+s.Reply.FinishReason+": "+said)
	}
}

const oneBodyMessage = "the reply is not an event stream but one JSON body; measure its end-to-end time with --no-stream"

// decodeWhole reads a body as one JSON object, and reports whether it is one.
func (s *decoder) decodeWhole(body []byte) (*event, bool) {
	ev, d := &event{whole: true, identify: true, keep: s.keepText}, jx.DecodeBytes(body)
	return ev, s.api.decode(d, ev) == nil && atEnd(d)
}

// endWhole ends a reply that was not to be streamed.
func (s *decoder) endWhole(body []byte) {
	ev, ok := s.decodeWhole(body)
	start := string(body[:min(len(body), wire.KeptBodyBytes)])
	switch {
	case len(body) == 0:
		s.Fail(record.ErrTruncated, "the reply is empty")
	case !ok:
		s.Fail(record.ErrMalformed, "the reply is not one JSON object: "+start)
	case !ev.done && ev.finish == "" && ev.failure == "" && ev.refusal == "" && len(ev.text) == 0:
		s.Fail(record.ErrMalformed, "the reply is not a finished one of the "+s.api.Name+" API: "+start)
	default:
		s.Unstreamed(ev.text)
		if s.keepText {
			s.Reply.Text, s.Reply.Answer = ev.text, ev.answerText
		}
		s.Reply.StreamedReasoning = ev.reasoning
		if s.note(ev); s.api.embeds && !s.Ended() {
			s.takeResults(ev.results)
		}
		s.conclude()
	}
}

// failNoStream ends a reply that was to be a stream, and whose body begins with start.
func (s *decoder) failNoStream(start []byte) {
	ev, ok := s.decodeWhole(start)
	switch {
	case ok && ev.failure != "":
		s.Fail(record.ErrServerError, ev.failure)
	case start[0] == '{':
		s.Fail(record.ErrMalformed, oneBodyMessage+": "+string(start))
	default:
		s.Fail(record.ErrMalformed, "the reply is not an event stream: "+string(start))
	}
}
