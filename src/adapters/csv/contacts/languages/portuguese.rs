//! Brazil's and Portugal's headings.

use super::table::Meaning::*;
use super::table::Place::*;
use super::table::{Language, WHOLE};

#[rustfmt::skip]
pub const PORTUGUESE: Language = Language {
    headings: &[
        (Single("full_name"), "Nome completo | Nome de exibição | Nome exibido | Mostrar nome | Nome"),
        (Single("given_name"), "Primeiro nome | Nome próprio"),
        (Single("middle_name"), "Segundo nome | Nome do meio | Outros nomes/apelidos"),
        (Single("family_name"), "Sobrenome | Último nome | Apelido | Apelidos"),
        (Single("name_prefix"), "Tratamento | Título"),
        (Single("name_suffix"), "Sufixo"),
        (Single("nickname"), "Alcunha"),
        (Single("organization"), "Empresa | Organização"),
        (Single("department"), "Departamento | Setor"),
        (Single("title"), "Cargo"),
        (Single("role"), "Profissão"),
        (Single("note"), "Notas | Anotações | Observações"),
        (Single("birthday"), "Data de nascimento | Nascimento | Data de aniversário | Aniversário"),
        (Single("anniversary"), "Datas especiais | Aniversário de casamento"),
        (BirthYear, "Ano de nascimento"),
        (BirthMonth, "Mês de nascimento"),
        (DayOfBirthMonth, "Dia de nascimento"),
        (Email(""), "E-mail | Endereço de e-mail | Email principal | Email primário | Email secundário"),
        (Email(""), "Correio eletrónico | Correio electrónico"),
        (Email(""), "Endereço de correio eletrónico | Endereço de correio electrónico"),
        (Email(""), "Endereço do correio eletrónico | Endereço do correio electrónico"),
        (Phone(""), "Telefone | Fone | Número de telefone | Telefone fixo | Telefone principal"),
        (Phone("cell"), "Telefone celular | Celular | Número do celular | Telemóvel | Número de telemóvel"),
        (Phone("fax"), "Fax | Número do fax | Número de fax"),
        (Phone("pager"), "Número do pager | Número de pager"),
        (Phone("car"), "Telefone do carro"),
        (Phone("main"), "Telefone principal da empresa"),
        (Website(""), "Página web | Página da Web | Página na Web | Site"),
        (Categories(";"), "Categorias"),
        (Address(Unsaid, WHOLE), "Endereço | Morada"),
        (Address(Unsaid, "street"), "Rua | Logradouro"),
        (Address(Unsaid, "extended"), "Complemento"),
        (Address(Unsaid, "po_box"), "Caixa postal | Apartado"),
        (Address(Unsaid, "city"), "Cidade | Localidade"),
        (Address(Unsaid, "region"), "Estado | Distrito | UF"),
        (Address(Unsaid, "postal_code"), "CEP | Código postal"),
        (Address(Unsaid, "country"), "País | País/Região"),
        (Address(Home, "country"), "País da Residência/Região"),
    ],
    places: &[
        (Home, "residencial | pessoal | de casa | da residência | de residência | do endereço residencial"),
        (Business, "comercial | profissional | de trabalho | da empresa | do endereço comercial"),
        (Business, "do local de trabalho"),
        (Other, "Outro | Outra | do outro endereço | de outro endereço"),
    ],
    false_friends: "Cargo | Site | UF",
    outlook: "Tipo de email | Nome para exibição do email | Rua do endereço comercial 2 \
              | Tipo de correio electrónico | Tipo de correio eletrónico | Rua da empresa",
    thunderbird: "Nome de exibição | Nome exibido",
};
