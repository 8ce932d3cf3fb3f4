//go:build !amd64 || purego

package vec

// Without assembly the calls to it are compiled away, but their names must exist.
const useAVX2 = false

var (
	sumAVX2        = sumGo
	dotAVX2        = dotGo
	rangeAVX2      = rangeGo
	scaleAVX2      = scaleGo
	expBelowAVX2   = expBelowGo
	hedgeRoundAVX2 = hedgeRoundGo
)
