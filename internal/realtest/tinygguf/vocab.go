package main

import (
	"fmt"
	"strings"
)

// Token types, as GGUF numbers them.
const tokenNormal, tokenUnknown, tokenControl, tokenByte int32 = 1, 2, 3, 6

const chatML = "{% for message in messages %}" +
	"{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>' + '\\n' }}" +
	"{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"

const words = `the of and to a in is it you that he was for on are with as I his they be at one have this
from or had by not word but what some we can out other were all there when up use your how said an each
she which do their time if will way about many then them write would like so these her long make thing
see him two has look more day could go come did number sound no most people my over know water than call
first who may down side been now find any new work part take get place made live where after back little
only round man year came show every good me give our under name very through just form great think say
help low line turn cause much mean before move right boy old too same tell does set three want air well
also play small end put home read hand large add even land here must big high such follow act why ask
change went light kind off need house picture try us again animal point mother world near build self
earth father head stand own page should country found answer school grow study still learn plant cover
food sun four between state keep eye never last let thought city tree cross farm hard start might story
saw far sea draw left late run while close night real life few north open seem together next white begin
walk example paper group always music those both often letter until river car care second book carry
science room friend idea fish mountain stop once hear horse quick brown fox dog hello system user assistant`

const pieces = "th he in er an re on at en es or te ed is it al ar st to nt ou le ly ti ing ion ent ter tion"

// vocab is a SentencePiece vocabulary, indexed by token id.
type vocab struct {
	tokens []string
	scores []float32
	types  []int32
	isWord []bool // whether the model may generate the token
}

func newVocab() *vocab {
	v, seen := &vocab{}, map[string]bool{}
	add := func(token string, typ int32, word bool) {
		if !seen[token] {
			seen[token] = true
			v.scores = append(v.scores, -float32(len(v.tokens))) // earlier tokens merge first
			v.tokens, v.types, v.isWord = append(v.tokens, token), append(v.types, typ), append(v.isWord, word)
		}
	}
	add("<unk>", tokenUnknown, false)
	for _, t := range []string{"<s>", "<|im_end|>", "<|im_start|>"} { // BOS is 1, EOS is 2
		add(t, tokenControl, false)
	}
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), tokenByte, false)
	}
	for w := range strings.FieldsSeq(words) {
		add("▁"+w, tokenNormal, true) // "▁" is SentencePiece's space
	}
	// The tokenizer merges two neighbours at a time, so it reaches a word only
	// if every prefix of that word is a token too.
	for w := range strings.FieldsSeq(words) {
		for n := range len(w) {
			add("▁"+w[:n], tokenNormal, false)
		}
	}
	for p := range strings.FieldsSeq(pieces) {
		add(p, tokenNormal, false)
	}
	for c := '!'; c <= '~'; c++ {
		add(string(c), tokenNormal, false)
	}
	return v
}
