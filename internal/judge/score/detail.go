package score

import (
	"math"

	"loadcell/internal/judge/score/flow"
	"loadcell/internal/judge/stats"
	"loadcell/internal/record"
)

// Detail is the further figures of a trial's successful requests.
type Detail struct {
	E2E stats.Series `json:"e2e_ms"`
	// ITL is the pooled gaps between chunks.
	ITL               stats.Series `json:"itl_ms"`
	FirstAnswer       stats.Series `json:"first_answer_ms"`
	TTFTFromScheduled stats.Series `json:"ttft_from_scheduled_ms"`
	PrefillSpeed      stats.Series `json:"prefill_tokens_per_s"`
	DecodeSpeed       stats.Series `json:"decode_tokens_per_s"`
	InputTokens       stats.Series `json:"input_tokens"`
	CachedTokens      stats.Series `json:"cached_tokens"`
	OutputTokens      stats.Series `json:"output_tokens"`
	ReasoningTokens   stats.Series `json:"reasoning_tokens"`
	// ImageTokens are a part of InputTokens. BatchSize covers embeddings and reranking.
	ImageTokens stats.Series `json:"image_tokens"`
	BatchSize   stats.Series `json:"batch_size"`
	// Connect covers the requests that opened a connection.
	Connect stats.Series `json:"connect_ms"`
	// Queued covers the requests that waited at a concurrency cap.
	Queued   stats.Series `json:"queued_ms"`
	Oddities Oddities     `json:"doubts"`
}

// Oddities count the successful requests, or their chunks, that make a figure less sure.
type Oddities struct {
	EstimatedN int `json:"estimated_n"`
	// InputOffN had a prompt more than 1% and 2 tokens from its length; InputCutN lost over a tenth of it.
	InputOffN int `json:"input_off_n"`
	InputCutN int `json:"input_cut_n"`
	// BurstN came all at once or in pieces, as from a proxy that holds a stream back.
	BurstN           int `json:"burst_n"`
	HiddenTokensN    int `json:"hidden_tokens_n"`
	ChunksN          int `json:"chunks_n"`
	SharedChunksN    int `json:"shared_chunks_n"`
	ReadTimedChunksN int `json:"read_timed_chunks_n"`
	// NoTPOT counts the replies whose tokens could not be timed, by the reason.
	NoTPOT map[record.NoTPOT]int `json:"no_tpot,omitempty"`

	// checkedN had a prompt of known length, and severalN were asked for more than one token.
	checkedN, severalN int
	// untimedN have no TPOT, and were not held back.
	untimedN int
	// offShare adds up how far prompts are from their lengths.
	offShare, mostOffShare float64
}

type detailer struct {
	server                                                            *record.Server
	e2e, firstAnswer, fromScheduled, prefill, decode, connect, queued []float64
	gaps, input, cached, output, reasoning, image, batch              stats.Tally
	oddities                                                          Oddities
}

func (d *detailer) add(r *record.Request, l Latency) {
	d.e2e = append(d.e2e, l.E2E)
	d.firstAnswer = record.AppendKnown(d.firstAnswer, l.FirstAnswer)
	if l.TTFT.Known && l.Lag.Known {
		d.fromScheduled = append(d.fromScheduled, l.TTFT.Value+l.Lag.Value)
	}
	d.prefill, d.decode = record.AppendKnown(d.prefill, PrefillSpeed(r, l)), record.AppendKnown(d.decode, l.DecodeSpeed())
	if r.ConnectS.Known {
		d.connect = append(d.connect, r.ConnectS.Value*1000)
	}
	if r.QueuedS > 0 {
		d.queued = append(d.queued, r.QueuedS*1000)
	}
	for _, gap := range r.ChunkGapsUS {
		d.gaps.Add(int(gap))
	}
	d.input.AddKnown(r.InputTokens)
	d.cached.AddKnown(r.CachedTokens)
	d.output.AddKnown(r.ActualOutputTokens)
	d.reasoning.AddKnown(r.ReasoningTokens)
	d.image.AddKnown(r.ImageTokens)
	if r.Inputs > 0 {
		d.batch.Add(r.Inputs)
	}
	d.oddities.add(r, d.server)
}

// PrefillSpeed returns a request's uncached input tokens per second of its TTFT.
func PrefillSpeed(r *record.Request, l Latency) record.Number {
	uncached := max(r.InputTokens.Value-r.CachedTokens.Value, 0)
	return record.NumberIf(r.InputTokens.Known && l.TTFT.Value > 0, float64(uncached)*1000/l.TTFT.Value)
}

func (d *Oddities) add(r *record.Request, server *record.Server) {
	countIf(&d.EstimatedN, r.TokensEstimated)
	countIf(&d.HiddenTokensN, r.HiddenTokens > 0)
	held := flow.WasHeld(r)
	countIf(&d.BurstN, held)
	if r.NoTPOT != "" {
		if d.NoTPOT == nil {
			d.NoTPOT = map[record.NoTPOT]int{}
		}
		d.NoTPOT[r.NoTPOT]++
		countIf(&d.untimedN, !held)
	}
	countIf(&d.severalN, r.RequestedOutputTokens.Or(r.ActualOutputTokens.Value) > 1)
	if r.InputTokens.Known && r.RequestedInputTokens.Known && server != nil {
		// A passage whose tokens were estimated may be shorter than was meant without having been cut.
		cutsAt, isSure := server.CutsAt, !server.Asking(r.Model).Text.Estimated
		// No length was asked of images, so another server may count fewer by looking at less.
		countIf(&d.checkedN, r.Images == 0 && isSure)
		asked, got := float64(r.RequestedInputTokens.Value), float64(r.InputTokens.Value-r.ImageTokens.Value)
		inputs := max(r.Inputs, 1)
		few := 2 * float64(inputs)
		countIf(&d.InputOffN, math.Abs(got-asked) > max(asked*0.01, few) && (r.Images == 0 || r.ImageTokens.Known))
		d.offShare += math.Abs(got-asked) / asked
		d.mostOffShare = max(d.mostOffShare, math.Abs(got-asked)/asked)
		countIf(&d.InputCutN, (isSure && asked-got > max(asked*0.1, few)) || (cutsAt > 0 && asked > float64(cutsAt*inputs) && got < asked))
	}
	if r.FirstTokenS.Known {
		d.ChunksN += len(r.ChunkGapsUS) + 1
	}
	d.SharedChunksN += r.SharedChunks
	d.ReadTimedChunksN += r.ReadTimedChunks
}

func (d *detailer) describe() *Detail {
	return &Detail{
		E2E: stats.Describe(d.e2e), ITL: d.gaps.Describe(1000),
		FirstAnswer: stats.Describe(d.firstAnswer), TTFTFromScheduled: stats.Describe(d.fromScheduled),
		PrefillSpeed: stats.Describe(d.prefill), DecodeSpeed: stats.Describe(d.decode),
		InputTokens: d.input.Describe(1), CachedTokens: d.cached.Describe(1), OutputTokens: d.output.Describe(1), ReasoningTokens: d.reasoning.Describe(1),
		ImageTokens: d.image.Describe(1), BatchSize: d.batch.Describe(1),
		Connect: stats.Describe(d.connect), Queued: stats.Describe(d.queued), Oddities: d.oddities,
	}
}
