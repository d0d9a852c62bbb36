//! Evaluates the expression of an `#if`, with explicit stacks so that any depth is safe.

use super::Preprocessor;
use crate::compiler::efuns;
use crate::compiler::lex::literal::{self, Number};
use crate::compiler::lex::{Kind, Token};
use crate::compiler::operator::{BinaryOperator, UnaryOperator};
use crate::compiler::report::{Position, Reported};

/// `None` comes from a division by zero, which is an error only if the result depends on it.
type Value = Option<i64>;

/// An operator that waits for its last operand.
#[derive(Clone, Copy)]
enum Waiting {
    Paren,
    Unary(UnaryOperator),
    Binary(Value, BinaryOperator),
    Then(Value),
    Else(Value, Value),
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, tokens: &[Token], at: Position) -> Result<bool, Reported> {
        if tokens.is_empty() {
            return Err(self.report.error(at, "this directive needs an expression"));
        }
        self.push_input(tokens.iter().map(|&token| Token { at, ..token }), at)?;
        let mut stack = Vec::new();
        loop {
            let mut value = self.operand(&mut stack)?;
            loop {
                let token = self.next_expanded()?;
                let precedence = match token.kind {
                    Kind::Operator(operator) => operator.precedence(),
                    Kind::Question => 1,
                    _ => 0,
                };
                value = reduce(&mut stack, value, precedence);
                match (token.kind, stack.last().copied()) {
                    (Kind::Operator(operator), _) => stack.push(Waiting::Binary(value, operator)),
                    (Kind::Question, _) => stack.push(Waiting::Then(value)),
                    (Kind::Colon, Some(Waiting::Then(test))) => {
                        stack.pop();
                        stack.push(Waiting::Else(test, value));
                    }
                    (Kind::CloseParen, Some(Waiting::Paren)) => {
                        stack.pop();
                        continue;
                    }
                    (Kind::End, None) => {
                        return value.map(|value| value != 0).ok_or_else(|| self.report.error(at, "division by zero"));
                    }
                    _ => return Err(self.malformed(token)),
                }
                break;
            }
        }
    }

    /// Reads a value, and stacks the prefixes before it.
    fn operand(&mut self, stack: &mut Vec<Waiting>) -> Result<Value, Reported> {
        loop {
            let token = self.next_expanded()?;
            let text = self.text(token.text);
            let value = match token.kind {
                Kind::Operator(BinaryOperator::Add) => continue,
                Kind::Number => literal::number(text).and_then(|number| match number {
                    Number::Int(value) => Ok(value),
                    Number::Float(_) => Err("a condition cannot hold a float".to_owned()),
                }),
                Kind::Character => literal::character(text),
                Kind::Name if text == "defined" => {
                    let name = self.tested_name()?;
                    Ok(self.cache.macros.get(name.text).is_some().into())
                }
                Kind::Name if text == "efun_defined" => {
                    let name = self.tested_name()?;
                    Ok(efuns::exists(self.text(name.text), self.host).into())
                }
                Kind::Name | Kind::Keyword(_) | Kind::String | Kind::Text => Ok(0),
                // A missing operand, such as a macro with an empty body, counts as 0.
                Kind::End | Kind::CloseParen | Kind::Operator(_) | Kind::Question | Kind::Colon
                    if token.kind != Kind::Operator(BinaryOperator::Subtract) =>
                {
                    self.pending.push(token);
                    Ok(0)
                }
                prefix => {
                    stack.push(match prefix {
                        Kind::OpenParen => Waiting::Paren,
                        Kind::Not => Waiting::Unary(UnaryOperator::Not),
                        Kind::Complement => Waiting::Unary(UnaryOperator::Complement),
                        Kind::Operator(BinaryOperator::Subtract) => Waiting::Unary(UnaryOperator::Negate),
                        _ => return Err(self.malformed(token)),
                    });
                    continue;
                }
            };
            return value.map(Some).map_err(|message| self.report.error(token.at, message));
        }
    }

    /// Reads `NAME` or `(NAME)`, as much of it as there is.
    fn tested_name(&mut self) -> Result<Token, Reported> {
        let mut next_if = |fits: fn(Kind) -> bool| {
            let token = self.next_unexpanded()?;
            self.pending.extend((!fits(token.kind)).then_some(token));
            Ok(token)
        };
        let is_parenthesised = next_if(|kind| kind == Kind::OpenParen)?.kind == Kind::OpenParen;
        let name = next_if(Kind::is_word)?;
        if is_parenthesised {
            next_if(|kind| kind == Kind::CloseParen)?;
        }
        Ok(name)
    }

    fn malformed(&mut self, token: Token) -> Reported {
        let message = match token.kind {
            Kind::End => "this condition is incomplete".to_owned(),
            Kind::Error => self.text(token.text).to_owned(),
            _ => format!("unexpected `{}` in this condition", self.text(token.text)),
        };
        self.report.error(token.at, message)
    }
}

/// Applies the waiting operators that bind at least as tightly as `precedence`.
fn reduce(stack: &mut Vec<Waiting>, mut value: Value, precedence: u8) -> Value {
    loop {
        value = match stack.last() {
            Some(&Waiting::Unary(operator)) => value.map(|value| operator.on_int(value)),
            Some(&Waiting::Binary(left, operator)) if operator.precedence() >= precedence => match (operator, left) {
                (BinaryOperator::And, Some(0)) => Some(0),
                (BinaryOperator::Or, Some(left)) if left != 0 => Some(1),
                (BinaryOperator::And | BinaryOperator::Or, _) => left.and(value).map(|value| (value != 0).into()),
                _ => left.zip(value).and_then(|(left, right)| operator.on_ints(left, right)),
            },
            Some(&Waiting::Else(test, then)) if precedence == 0 => {
                test.and_then(|test| if test != 0 { then } else { value })
            }
            _ => return value,
        };
        stack.pop();
    }
}
