package dashboard_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weighvane/weighvane/internal/model"
	"github.com/weighvane/weighvane/internal/testing/testenv"
	"github.com/weighvane/weighvane/internal/testing/testenv/chromium"
	"github.com/weighvane/weighvane/internal/tools/demo"
	"github.com/weighvane/weighvane/internal/web/dashboard"
	"github.com/weighvane/weighvane/internal/web/httpapi/apitest"
)

const ensemble = "models: {load: {kind: ensemble, shadows: {rival: {rule: mlpol}}}}\n"

// Names that would break a page that took them for markup, a path or a property.
const (
	oddKey    = `<img src=x onerror="alert(1)">/../a&b=#?+%2F`
	oddExpert = `</td><script>alert(2)</script>/x`
)

func round(key string, value int) string {
	return fmt.Sprintf(`{"key":%q,"advice":{%q:%d,"__proto__":%d},"value":%d}`, key, oddExpert, value+1, value+9, value)
}

// fill gives load 40 keys, which is more than are listed on a page or have their history recorded.
func fill(c apitest.Client) {
	var events []string
	for i := range 40 {
		events = append(events, round(oddKey, i))
	}
	for i := range 39 {
		events = append(events, round(fmt.Sprintf("k%02d", i), 0))
	}
	c.Send(events...)
}

func TestFilesAllowNothingFromElsewhere(t *testing.T) {
	for path, contentType := range map[string]string{"/": "text/html", "/assets/main.js": "text/javascript", "/assets/uplot/LICENSE": "text/plain"} {
		request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		dashboard.Serve(reply, request)
		assert.Contains(t, reply.Header().Get("Content-Type"), contentType)
		assert.Contains(t, reply.Header().Get("Content-Security-Policy"), "default-src 'none'")

		request.Header.Set("If-None-Match", reply.Header().Get("ETag"))
		reply = httptest.NewRecorder()
		dashboard.Serve(reply, request)
		assert.Equal(t, http.StatusNotModified, reply.Code)
	}
}

func TestInABrowser(t *testing.T) {
	b := &browser{t, chromium.Start(t)}
	for name, test := range map[string]func(*testing.T, *browser){
		"the demo": testDemo, "from empty to one learner": testNavigation, "tokens": testTokens, "a stopped partition": testStop,
		"a feed that is rejected": testRejectedFeeds, "a feed that is missing": testMissingFeeds,
		"controls": testControls, "experts": testExperts, "examples": testExamples,
		"sources":     testSources,
		"an A/B test": testExperiment, "the keyboard": testKeyboard, "odd addresses": testAddresses,
		"two instances and a full store": testFullStore, "Kafka hung and down": testKafkaOutage, "a hung service": testHungService,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func testDemo(t *testing.T, b *browser) {
	listen := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- demo.Run(ctx, demo.Options{Listen: listen, Stay: true, Output: io.Discard, Logs: io.Discard})
	}()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-ended)
	})
	apitest.Await(t, "the demo", func() bool {
		response, err := http.Get("http://" + listen + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})

	b.visit(t, "http://"+listen)
	b.see(".verdict:first-child strong", "Yes")
	for _, modelName := range apitest.Get[struct{ Models []struct{ Name, Kind string } }](apitest.Client{T: t, URL: "http://" + listen}, "/v1/models").Models {
		b.click("header a", "Overview")
		b.click(".card a", modelName.Name)
		b.await(`((a) => (a?.click(), a))(document.querySelector("[data-page=keys] tbody a"))`)
		charts := []string{"weights", "lead", "outcomes", "regret"}
		if modelName.Kind == string(model.Bandit) {
			charts = charts[:2]
			b.await(`document.querySelectorAll(".arms li").length > 1`)
		}
		for _, chart := range charts {
			b.seeChart(chart)
		}
		b.fitsAPhone()
	}
	assert.Empty(t, b.Console())
}

func testNavigation(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	b.visit(t, in.URL)
	b.see("h2", "Send a first event")
	command, err := chromedp.Run(b.Context, chromedp.Text(chromedp.CSS("pre")))
	require.NoError(t, err)
	require.Contains(t, command, "curl "+in.URL+"/v1/events -d '")
	in.Send(strings.Split(command, "'")[1])
	assert.EqualValues(t, 1, in.Settled().Models[0].Learned)

	fill(in.Client)
	bad := fmt.Sprintf(`{"key":%q}`, oddKey)
	in.Send(bad)
	b.see(".verdict:last-child strong", "Yes")
	b.fitsAPhone()
	b.click("a", "1 in all")
	b.see("[data-page=rejections] pre", bad)

	b.click("header a", "Keys")
	b.click("a", "Next")
	b.see("td a", "k38")
	b.click("a", "Previous")
	b.see("td a", "k00")
	b.enter("input[type=search]", "<img")
	b.await(`document.querySelectorAll("tbody tr").length === 1`)
	b.click("td a", oddKey)
	b.see("h1", oddKey)
	b.see("td", oddExpert)
	b.see(".u-label", oddExpert)
	b.see(".u-label", "__proto__")
	b.see("td", "rival")
	b.seeChart("weights")
	b.await(`!document.querySelector("main img, main script")`)
	b.fitsAPhone()

	b.await("(history.back(), true)")
	b.await(`document.querySelector("input[type=search]")?.value === "<img"`)
	assert.Empty(t, b.Console())
}

func testTokens(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble+"http: {tokens: {read: viewer, write: viewer, control: operator}}")
	viewer := in.With("viewer")
	fill(viewer)
	b.visit(t, in.URL+"/#/learner?model=load&key=k38")
	b.enter("#token", "wrong\r")
	b.see("dialog label", "That token cannot read. Enter the token in http.tokens.read.")
	b.enter("#token", "viewer\r")

	b.click("button", "Record history")
	b.see("dialog label", "Enter the token in http.tokens.control.")
	b.enter("#token", "operator\r")
	b.see("h2", "Recording history")
	viewer.Send(round("k38", 1), round("k38", 2))
	b.seeChart("outcomes")
	b.await(`!JSON.stringify([sessionStorage, localStorage, location.href]).includes("operator")`)
	for _, message := range b.Console() {
		assert.Regexp(t, "status of 40[13]", message)
	}
}

// testStop also shows that the page works under a proxy's prefix.
func testStop(t *testing.T, b *browser) {
	in := apitest.Start(t, ensemble)
	target, err := url.Parse(in.URL)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/ops/", http.StripPrefix("/ops", httputil.NewSingleHostReverseProxy(target)))
	mux.HandleFunc("/ops/v1/status", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"unsaved":[],"problems":[{"partition":0,"cause":"state_lost","detail":"<b>gone</b>","remedy":"Run `+"`this`"+`"}]}`)
	})
	proxy := httptest.NewServer(mux)
	defer proxy.Close()

	b.visit(t, proxy.URL+"/ops/")
	b.see(".alert strong", "Partition 0 stopped: state_lost")
	b.see(".alert p", "<b>gone</b>")
	b.see(".alert p", "Remedy: Run this")
	b.see(".verdict.bad strong", "No")
	assert.Empty(t, b.Console())
	proxy.Close()
	b.see("#pulse", "Not live")
}
