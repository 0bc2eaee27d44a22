package brewhttp_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/brew/brew/brewhttp"
)

// Give the page a mux of its own, and serve that on loopback.
func ExampleDebug() {
	private := http.NewServeMux()
	private.Handle("/debug/brew", brewhttp.Debug())

	response := httptest.NewRecorder()
	private.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/debug/brew?format=text", nil))
	fmt.Print(response.Body)
	// Output: 0 fibers on 0 workers
}
