//! Vue's server, which expects its client to forward requests to tsserver.

use crate::{
    instance::ServerAdapter,
    lsp::{Reaction, ServerState},
};
use serde_json::{Value, json, value::RawValue};

pub struct VueAdapter;

impl ServerAdapter for VueAdapter {
    /// After a null response it checks templates and styles by itself. Type errors come from the
    /// tsserver that has Vue's plugin.
    fn handle_notification(
        &self,
        _: &mut ServerState,
        method: &str,
        params: &RawValue,
    ) -> Option<Reaction> {
        let requests: Value =
            (method == "tsserver/request").then(|| serde_json::from_str(params.get()).ok())??;
        Some(Reaction::Reply {
            method: "tsserver/response",
            params: json!([[requests[0][0], null]]),
        })
    }
}
