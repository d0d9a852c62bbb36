//! Macro expansion. An expansion is pushed back on the input and read again, so a chain of macros
//! uses no Rust stack; only macro calls inside arguments recurse.

use super::Preprocessor;
use super::macros::Definition;
use crate::compiler::lex::{self, Kind, Macro, Token};
use crate::compiler::limits;
use crate::compiler::report::{Position, Reported};

impl Preprocessor<'_> {
    pub(super) fn next_unexpanded(&mut self) -> Result<Token, Reported> {
        while let Some(token) = self.pending.pop() {
            if token.kind != Kind::EndOfMacro {
                return Ok(token);
            }
            self.cache.macros.entry(token.text).expanding = false;
            self.macro_depth -= 1;
        }
        self.next_from_file()
    }

    /// Leaves the macro table fit for the next compilation, however this one ended.
    pub(super) fn abandon_expansions(&mut self) {
        for token in self.pending.drain(..).filter(|token| token.kind == Kind::EndOfMacro) {
            self.cache.macros.entry(token.text).expanding = false;
        }
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token, Reported> {
        loop {
            let token = self.next_unexpanded()?;
            if !token.kind.is_word() || token.painted {
                return Ok(token);
            }
            let definition = match self.cache.macros.get(token.text) {
                None => return Ok(token),
                Some(Definition::User(definition) | Definition::Predefined(definition)) => definition.clone(),
                Some(Definition::Line) => return Ok(self.respell(token, Kind::Number, &token.at.line.to_string())),
                Some(place) => {
                    let path = self.report.path(token.at).clone();
                    let length = match place {
                        Definition::Directory => path.rfind('/').map_or(0, |slash| slash + 1),
                        _ => path.len(),
                    };
                    return Ok(self.respell(token, Kind::Text, &path[..length]));
                }
            };
            if self.cache.macros.entry(token.text).expanding {
                return Ok(Token { painted: true, ..token });
            }
            let mut arguments = Vec::new();
            if let Some(count) = definition.parameters {
                let next = self.next_unexpanded()?;
                if next.kind != Kind::OpenParen {
                    self.pending.push(next);
                    return Ok(token);
                }
                arguments = self.arguments(token, count)?;
            }
            self.expand(token, &definition, &arguments)?;
        }
    }

    fn respell(&mut self, token: Token, kind: Kind, text: &str) -> Token {
        Token { kind, text: self.cache.symbols.passing(text), ..token }
    }

    /// Reads up to the closing parenthesis, and gives exactly `count` arguments.
    fn arguments(&mut self, name: Token, count: usize) -> Result<Vec<Vec<Token>>, Reported> {
        let mut arguments = Vec::with_capacity(count);
        let mut argument = Vec::new();
        let mut depth = 0;
        loop {
            let mut token = self.next_unexpanded()?;
            match token.kind {
                Kind::End => {
                    let message = format!("the arguments of the macro `{}` are never closed", self.text(name.text));
                    return Err(self.report.error(name.at, message));
                }
                Kind::Comma if depth == 0 => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                Kind::CloseParen if depth == 0 => break,
                Kind::CloseParen | Kind::TemplateRest if !self.text(token.text).ends_with("${") => depth -= 1,
                Kind::OpenParen => depth += 1,
                Kind::Template if self.text(token.text).ends_with("${") => depth += 1,
                kind if kind.is_word() && self.cache.macros.get(token.text).is_some() => {
                    token.painted |= self.cache.macros.entry(token.text).expanding;
                }
                _ => {}
            }
            argument.push(token);
        }
        if count > 0 || !argument.is_empty() {
            arguments.push(argument);
        }
        if arguments.len() != count {
            let message =
                format!("the macro `{}` takes {count} arguments, not {}", self.text(name.text), arguments.len());
            self.report.warning(name.at, message);
        }
        arguments.resize(count, Vec::new());
        Ok(arguments)
    }

    fn expand(&mut self, name: Token, definition: &Macro, arguments: &[Vec<Token>]) -> Result<(), Reported> {
        if self.macro_depth >= limits::MACRO_DEPTH {
            return Err(self
                .report
                .error(name.at, format!("macros are nested more than {} deep", limits::MACRO_DEPTH)));
        }
        let mut tokens = self.substitute(&definition.body, arguments, name.at)?;
        if let Some(first) = tokens.first_mut() {
            first.spaces = name.spaces;
        }
        self.macro_depth += 1;
        self.cache.macros.entry(name.text).expanding = true;
        self.pending.push(Token { kind: Kind::EndOfMacro, ..name });
        self.pending.extend(tokens.iter().rev());
        Ok(())
    }

    /// The body with its parameters replaced. Its own tokens take the position of the call.
    fn substitute(&mut self, body: &[Token], arguments: &[Vec<Token>], at: Position) -> Result<Vec<Token>, Reported> {
        self.charge(body.len(), at)?;
        let mut expanded = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // Where the left operand of a `##` would start. An empty argument makes it empty.
        let mut operand = 0;
        let mut pasting = false;
        let mut rest = body;
        while let [token, after @ ..] = rest {
            rest = after;
            let start = output.len();
            match (token.kind, after.first().map(|next| next.kind)) {
                (Kind::Paste, _) => {
                    pasting = true;
                    continue;
                }
                (Kind::Hash, Some(Kind::Parameter(index))) => {
                    rest = &after[1..];
                    let text = self.spell(&arguments[usize::from(index)]);
                    self.charge(text.len(), at)?;
                    output.push(self.respell(Token { at, ..*token }, Kind::Text, &text));
                }
                (Kind::Parameter(index), next) => {
                    let raw = &arguments[usize::from(index)];
                    let tokens = match &mut expanded[usize::from(index)] {
                        _ if pasting || next == Some(Kind::Paste) => raw,
                        Some(tokens) => tokens,
                        unexpanded => unexpanded.insert(self.expand_all(raw.iter().copied(), at)?),
                    };
                    self.charge(tokens.len(), at)?;
                    output.extend_from_slice(tokens);
                    if let Some(first) = output.get_mut(start) {
                        first.spaces = token.spaces;
                    }
                }
                _ => output.push(Token { at, ..*token }),
            }
            if !std::mem::take(&mut pasting) {
                operand = start;
            } else if operand < start && start < output.len() {
                let joined = self.paste(output[start - 1], output[start])?;
                output.splice(start - 1..=start, joined);
            }
        }
        Ok(output)
    }

    fn paste(&mut self, left: Token, right: Token) -> Result<Vec<Token>, Reported> {
        let text = self.spell(&[left, Token { spaces: 0, ..right }]);
        self.charge(text.len(), left.at)?;
        let mut tokens = lex::fragment(&text, &mut self.cache.symbols);
        for token in &mut tokens {
            (token.at, token.spaces) = (left.at, left.spaces);
        }
        Ok(tokens)
    }

    /// The source text of `tokens`. It stops short where the token budget could not pay for it.
    pub(super) fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for (index, token) in tokens.iter().enumerate() {
            if text.len() > self.budget {
                break;
            }
            if index > 0 {
                text.extend(std::iter::repeat_n(' ', token.spaces.into()));
            }
            match token.kind {
                Kind::Text => {
                    let escaped = self.text(token.text).replace('\\', "\\\\").replace('"', "\\\"");
                    text.extend(["\"", &escaped, "\""]);
                }
                // What was malformed is no longer known, and its message must not pass for code.
                Kind::Error => text.push('\u{fffd}'),
                _ => text.push_str(self.text(token.text)),
            }
        }
        text
    }

    /// Makes `tokens`, and then an end, the next input.
    pub(super) fn push_input(
        &mut self,
        tokens: impl DoubleEndedIterator<Item = Token> + ExactSizeIterator,
        at: Position,
    ) -> Result<(), Reported> {
        self.charge(tokens.len(), at)?;
        self.pending.push(Token { at, ..self.end });
        self.pending.extend(tokens.rev());
        Ok(())
    }

    pub(super) fn expand_operands(&mut self, tokens: &[Token], at: Position) -> Result<Vec<Token>, Reported> {
        self.expand_all(tokens.iter().map(|&token| Token { at, ..token }), at)
    }

    fn expand_all(
        &mut self,
        tokens: impl DoubleEndedIterator<Item = Token> + ExactSizeIterator,
        at: Position,
    ) -> Result<Vec<Token>, Reported> {
        if self.argument_depth >= limits::MACRO_ARGUMENT_DEPTH {
            let message = format!("macro calls are nested more than {} deep", limits::MACRO_ARGUMENT_DEPTH);
            return Err(self.report.error(at, message));
        }
        let mut output = Vec::with_capacity(tokens.len());
        self.push_input(tokens, at)?;
        self.argument_depth += 1;
        loop {
            match self.next_expanded()? {
                Token { kind: Kind::End, .. } => break,
                token => output.push(token),
            }
        }
        self.argument_depth -= 1;
        Ok(output)
    }
}
