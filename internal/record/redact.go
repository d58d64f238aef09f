package record

import (
	"maps"
	"slices"

	"loadcell/internal/secret"
)

// Redact removes secrets from what a server, a program or an error said.
func (r *Request) Redact(secrets secret.Set) {
	r.Error.Value = secrets.Remove(r.Error.Value)
	r.FinishReason.Value = secrets.RemoveKeys(r.FinishReason.Value)
	r.CallFault = secrets.Remove(r.CallFault)
	r.URL = secrets.RemoveKeys(r.URL)
	r.Group = secrets.RemoveFromName(r.Group)
}

// Redact removes secrets from the text.
func (o *Output) Redact(secrets secret.Set) { o.Text = secrets.Remove(o.Text) }

// Redact removes secrets from the text.
func (n *Note) Redact(secrets secret.Set) { n.Text = secrets.Remove(n.Text) }

// Redact removes secrets from the detail.
func (o *Observation) Redact(secrets secret.Set) { o.Detail = secrets.Remove(o.Detail) }

// Redacted returns a trial as it may be written down. Names that are compared lose only what is surely a key.
func (t Trial) Redacted(secrets secret.Set) Trial {
	t.Error = secrets.Remove(t.Error)
	t.Outage = secrets.Remove(t.Outage)
	t.Stages = slices.Clone(t.Stages)
	for i, stage := range t.Stages {
		t.Stages[i].Failure = secrets.Remove(stage.Failure)
	}
	t.Server = t.Server.Redacted(secrets)
	return t
}

// Redacted returns what a server said of itself, as it may be written down.
func (s Server) Redacted(secrets secret.Set) Server {
	s.Listed = maps.Clone(s.Listed)
	for key, value := range s.Listed {
		s.Listed[key] = secrets.RemoveKeys(value)
	}
	s.Replicas = slices.Clone(s.Replicas)
	for i, replica := range s.Replicas {
		s.Replicas[i] = replica.Redacted(secrets)
	}
	s.ByModel = maps.Clone(s.ByModel)
	for model, own := range s.ByModel {
		s.ByModel[model] = new(own.Redacted(secrets))
	}
	s.Notes = slices.Clone(s.Notes)
	for i, note := range s.Notes {
		s.Notes[i] = secrets.Remove(note)
	}
	for _, name := range []*string{&s.Model, &s.AnsweredAs, &s.Engine, &s.EngineVersion, &s.Fingerprint, &s.NaturalOutput} {
		*name = secrets.RemoveKeys(*name)
	}
	return s
}
